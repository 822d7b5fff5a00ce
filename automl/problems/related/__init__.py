"""Features from other tables, and from columns of lists."""

"""One module per part of the report, each from a `Result` to text and charts."""

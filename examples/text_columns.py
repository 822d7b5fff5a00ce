"""Route support messages, written in three languages and with typing errors, to the right team."""

import numpy as np
import pandas as pd

from automl import AutoModel

TOPICS = {
    "billing": ["invoice refund charged payment", "счёт возврат оплата списание", "发票 退款 付款 扣费"],
    "delivery": [
        "parcel courier delayed tracking",
        "посылка курьер задержка доставка",
        "包裹 快递 延误 物流",
    ],
    "account": ["password login locked profile", "пароль вход блокировка профиль", "密码 登录 锁定 账号"],
}
SMALL_TALK = [
    "hello please help with my order today thanks again",
    "здравствуйте помогите пожалуйста мой заказ сегодня спасибо",
    "你好 请 帮忙 我的 订单 今天 谢谢",
]
rng = np.random.default_rng(0)


def mistyped(word: str) -> str:
    lost = rng.integers(len(word))
    return word[:lost] + word[lost + 1 :] if len(word) > 4 and rng.random() < 0.5 else word


def message(team: str) -> str:
    language = rng.integers(3)
    words = [*rng.choice(SMALL_TALK[language].split(), 6), rng.choice(TOPICS[team][language].split())]
    return ("" if language == 2 else " ").join(map(mistyped, rng.permutation(words)))


teams = rng.choice(list(TOPICS), 600)
tickets = pd.DataFrame({"message": map(message, teams), "orders": rng.poisson(3, 600), "team": teams})

model = AutoModel(metric="accuracy", target="team", cv=3, time_budget=None, max_trials=3, n_jobs=1)
model.fit(tickets)
print(model.schema_)
print(model.leaderboard()[["name", "score", "weight"]].to_string(index=False))

new = pd.DataFrame({"message": ["Where is my parcell?", "Проблема входа", "请给我退款"], "orders": 1})
print("Routed to", ", ".join(model.predict(new)))

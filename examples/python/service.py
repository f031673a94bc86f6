"""An HTTP service that routes tickets and recommends products. Its threads share the models.

flask --app 'service:create_app("tickets.rowfit", "shop.rowfit", "events.csv")' run
curl localhost:5000/team --json '{"text": "My card has not arrived"}'
curl localhost:5000/users/17850/items
curl 'localhost:5000/items?basket=22423&basket=85123A'
"""

from typing import Any

import flask
import rowfit


def create_app(tickets: str, shop: str, events: str) -> flask.Flask:
    router, recommender = rowfit.load(tickets), rowfit.load(shop)
    if not isinstance(router, rowfit.PerceptronClassifier):
        raise ValueError(f"{tickets} is not a model from `rowfit train classifier`")
    if isinstance(recommender, rowfit.Recommender):
        seen = rowfit.read_events(events)
    elif isinstance(recommender, rowfit.MatrixFactorization):
        seen = rowfit.read_ratings(events, implicit=recommender.implicit)
    else:
        raise ValueError(f"{shop} is not a model from `rowfit train recommender` or `rowfit train mf`")
    app = flask.Flask(__name__)

    @app.post("/team")
    def team() -> dict[str, Any]:
        body = flask.request.get_json()
        if not isinstance(body, dict) or not isinstance(body.get("text"), str):
            raise ValueError('send {"text": "..."}')
        teams, scores = router.predict_top([body["text"]], 1)
        return {"team": teams.item(), "score": scores.item()}

    @app.get("/users/<user>/items")
    def items_for_user(user: str) -> dict[str, Any]:
        return {"items": recommender.recommend(user, seen=seen)}

    @app.get("/items")
    def items_for_basket() -> dict[str, Any]:
        return {"items": recommender.recommend_for(flask.request.args.getlist("basket"))}

    @app.errorhandler(ValueError)
    def refuse(error: ValueError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    return app

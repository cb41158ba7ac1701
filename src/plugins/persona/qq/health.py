"""`/persona/health`, which anyone may read and which therefore holds only counts."""

import json

from nonebot.drivers import URL, ASGIMixin, Driver, HTTPServerSetup, Request, Response

from persona.operations.checkup import HEALTH_PATH
from persona.qq.door import Door


def serve_health(driver: Driver, door: Door) -> None:
    async def health(_: Request) -> Response:
        connected = [outlet for outlet in door.outlets.values() if outlet.connected]
        status = (
            "no_model" if door.app is None else "protected" if door.app.database.problem else "ok"
        )
        report = {
            "status": status,
            "connected": len(connected),
            "logged_in": sum(outlet.logged_in for outlet in connected),
        }
        return Response(
            200, headers={"Content-Type": "application/json"}, content=json.dumps(report)
        )

    if isinstance(driver, ASGIMixin):
        driver.setup_http_server(HTTPServerSetup(URL(HEALTH_PATH), "GET", "persona health", health))

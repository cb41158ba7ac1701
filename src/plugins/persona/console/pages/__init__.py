"""One module for each page, and the table of all their routes."""

from persona.console.pages import (
    additions,
    cast,
    chats,
    editor,
    inner_life,
    login,
    lore,
    memories,
    metrics,
    overview,
    playground,
    setup,
    stickers,
    why,
)

ROUTES = (
    *login.ROUTES,
    *setup.ROUTES,
    *overview.ROUTES,
    *editor.ROUTES,
    *additions.ROUTES,
    *cast.ROUTES,
    *stickers.ROUTES,
    *lore.ROUTES,
    *playground.ROUTES,
    *why.ROUTES,
    *memories.ROUTES,
    *inner_life.ROUTES,
    *chats.ROUTES,
    *metrics.ROUTES,
)

from webapp.inventories.resolve import inventories
from webapp.named.routes import add_routes
from webapp.web.api import Api

api = Api("inventories")
add_routes(api, inventories)

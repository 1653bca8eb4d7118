from webapp.core.named.models import NamedThing


class Credential(NamedThing):
    __tablename__ = "credentials"

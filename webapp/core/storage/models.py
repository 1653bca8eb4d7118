"""Values that belong to the instance as a whole."""

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed


class InstanceSecret(Model):
    __tablename__ = "instance_secrets"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(Sealed)

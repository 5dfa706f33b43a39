"""The options that `asr serve` and `wakeword serve` share."""

from typing import Annotated

from typer import Option

LOOPBACK = "127.0.0.1"

HostOption = Annotated[str, Option(help="The address to listen on; 0.0.0.0 lets other machines in.")]
PortOption = Annotated[int, Option(min=0, max=65_535, help="The Wyoming port, for Home Assistant.")]
ZeroconfOption = Annotated[bool, Option("--zeroconf", help="Let Home Assistant discover the Wyoming port.")]
ConnectionsOption = Annotated[int, Option(min=1, help="The most connections on each port.")]

"""Talking to the daemon."""

from capture_station.client.client import Client, Event, connect, connect_remote
from capture_station.client.hold import Hold
from capture_station.client.job import Job
from capture_station.client.picture import Picture

__all__ = ["Client", "Event", "Hold", "Job", "Picture", "connect", "connect_remote"]

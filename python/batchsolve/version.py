"""The package's version, which must be that of its extension module."""

VERSION = "0.2.0"

"""The method of Tambe, Veeraraghavan and Agrawal (ICCV 2013).

Each patch of a light field is a sparse sum of learned atoms, found from a window of frames that
is the shorter the faster the patch moves.
"""

from station_reconstruction.lightfield.dictionary.file import Dictionary
from station_reconstruction.lightfield.dictionary.method import reconstruct, survey
from station_reconstruction.lightfield.dictionary.options import OPTIONS
from station_reconstruction.lightfield.methods import LightFieldTraits

TRAITS = LightFieldTraits(options=OPTIONS, ns_per_value=1200)

__all__ = ["TRAITS", "Dictionary", "reconstruct", "survey"]

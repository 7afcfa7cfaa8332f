"""How many concepts, and how accurate, a collection needs.

The methods of Hauptmann, Yan and Lin, "How many high-level concepts will fill the semantic gap in
video retrieval?".
"""

from cdmcf.study._experiment import Study, measure
from cdmcf.study._figures import draw
from cdmcf.study._fits import ConceptCurve, Zipf, fit_concept_curve, fit_zipf

__all__ = ["ConceptCurve", "Study", "Zipf", "draw", "fit_concept_curve", "fit_zipf", "measure"]

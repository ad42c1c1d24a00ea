"""Each analysis's stages as plain calls, so that tests need no process of their own."""

from functools import partial
from types import SimpleNamespace

from triads_cli.pipeline import stages
from triads_cli.pipeline.motifs.study import MotifStudy
from triads_cli.pipeline.synergy.study import SynergyStudy, scan


def _bound(analysis, inputs, **more):
    def reading(stage):
        return lambda *given, **named: stage(analysis, given[:inputs], *given[inputs:], **named)

    later = {stage.__name__: partial(stage, analysis) for stage in (stages.sample, stages.count, stages.report)}
    return SimpleNamespace(run=reading(stages.run), fit=reading(stages.fit), **later, **more)


motif_stages = _bound(MotifStudy, 1)
synergy_stages = _bound(SynergyStudy, 2, scan=scan)

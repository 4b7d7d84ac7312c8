"""The checks that a claim can name. Each subject brings its own, as a module that has

def check(task: Task) -> Evidence
"""

import importlib
from types import ModuleType

from perdure.evidence.claim import Claim

#: The package that holds each check's module.
PACKAGES = {
    "perdure.evidence": ("alloy", "coq", "tlc"),
    "perdure.persistency.checks": ("conformance", "mutation", "replay", "sample", "suite"),
    "perdure.hops.checks": ("hops", "hops_outcomes", "traces"),
    "perdure.mod.checks": ("mod_crash", "mod_replay", "mod_trace"),
    "perdure.vm.checks": ("dvm_program", "dvm_replay", "dvm_walker", "paging"),
}

MODULES = {name: f"{package}.{name}" for package, names in PACKAGES.items() for name in names}


def of(claim: Claim) -> ModuleType:
    return importlib.import_module(MODULES[claim.checker])

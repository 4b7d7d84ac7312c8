# Compiles the proofs in place, for an editor: `make`, or `make proofs/model/Soundness.vo`.
# `perdure verify` does not use these files. It builds in the cache folder.
GOALS := $(or $(MAKECMDGOALS),all)
.PHONY: $(GOALS) delegate

$(GOALS): delegate ; @:

delegate:
	@coq_makefile -f _CoqProject $(patsubst ./%,%,$(shell find . -name '*.v')) -o Makefile.coq
	@$(MAKE) --no-print-directory -f Makefile.coq $(GOALS)

# tools/make.py does the work, so that it can be done on Windows too.
TARGETS = demo extension test test-quick test-blenders test-blender-4.5 test-blender-5.2 test-windows bench papers gpu-check

.PHONY: $(TARGETS)
$(TARGETS):
	@$(or $(PYTHON),python3) tools/make.py $@

# One program holds every target. It is built by clang, from only the files that they reach.
FUZZ := build/fuzz
FUZZED := sandbox/network/address.c sandbox/network/rule.c \
	$(call sources,tests/fuzz common/json common/settings worker/openapi/document \
		worker/openapi/request worker/shared/dialects worker/shared/schema) \
	$(patsubst %,common/%.c,arena base buffer error faults files map sort text url ipc/message \
		ipc/record ipc/credentials) \
	$(patsubst %,worker/shared/%.c,arguments csv cut encoding escapes fields markup mask result secret_set \
		$(addprefix outbound/,fault origin response sse unpacking url)) \
	$(patsubst %,worker/%.c,egress/names front/http/request front/http/websocket identity/fields \
		identity/jwks identity/jwt identity/signature librarian/card librarian/front_matter)
FUZZ_OBJECTS := $(FUZZED:%.c=$(FUZZ)/objects/%.o)

$(FUZZ)/objects/%.o: %.c | packages
	@mkdir -p $(@D)
	$(call QUIET,CC,$<) clang $(LANGUAGE) -O0 -gline-tables-only -ffunction-sections \
		-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -MMD -MP -c $< -o $@

$(FUZZ)/fuzz: $(FUZZ_OBJECTS) $(LLHTTP_OBJECTS)
	$(call QUIET,LINK,$@) clang -fsanitize=fuzzer,address,undefined -Wl,--gc-sections,-z,start-stop-gc,--wrap=file_read -o $@ $^ \
		-lyaml -ljansson -lpcre2-8 -lcrypto -lwslay -lmd -lresolv -lz -lm $(LLHTTP_LIBRARY)

.PHONY: fuzz
fuzz: $(FUZZ)/fuzz
	@tests/fuzz/run.sh $< '$(SECONDS)' $(TARGET)

-include $(FUZZ_OBJECTS:.o=.d)

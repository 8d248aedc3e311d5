# cv: a trial for each fold of DATA.

ifneq ($(filter 0% 1,$(mf_FOLDS)),)
$(error FOLDS must be 2 or more, not '$(mf_FOLDS)')
endif
mf_folds := $(addprefix cv/fold-,$(shell seq $(or $(mf_FOLDS),5)))

mf_fold = $(mf_prefix)$(call mf_splitting,$(mf_two_part_flags)) -q --folds $(words $(mf_folds)) --fold $(1:cv/fold-%=%) \
    --train-out $(call mf_path,$1.tmp/train.mf) --test-out $(call mf_path,$1.tmp/test.mf) && \
    $(mf_prefix)$(call mf_grouping,$1.tmp/train.mf,$1.tmp/grouped.mf) -q$(mf_device) && \
    $(call mf_trial,$1,$1.tmp/grouped.mf,$1.tmp/test.mf,$(mf_model_flags),$(mf_at))

define mf_fold_rule
mf_$1 = $$(call mf_fold,$1)
$$(call mf_target,$1.txt): $$(call mf_target,$(mf_filtered) $(mf_choice)) $$(call mf_if_changed,$1)
	$$(call mf_run_trial,$1,$(words $(mf_folds)))
endef
$(foreach mf_p,$(mf_folds),$(eval $(call mf_fold_rule,$(mf_p))))

cv: $(call mf_target,$(mf_folds:=.txt))
	$(mf_lost_choice)
	@$(mf_trials) summarise $(call mf_path,) cv.txt $(mf_folds:=.txt)

.PHONY: mf_clean_cv
clean: mf_clean_cv
mf_clean_cv:
	@$(call mf_clean_folder,cv,fold-*.txt)

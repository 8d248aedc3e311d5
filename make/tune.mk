# tune: a trial for each point of a grid, on a validation part. The train stage then takes the best one's flags.

mf_list = $(strip $(subst $(mf_comma), ,$(mf_$1)))
mf_unique = $(if $1,$(firstword $1) $(call mf_unique,$(filter-out $(firstword $1),$1)))
mf_check_list = $(foreach mf_w,$(filter-out auto,$(call mf_list,$1)),$(if $(call mf_without,$(mf_w),$3), \
    $(error $1 must list $2, not '$(mf_w)')))
mf_digits := 0 1 2 3 4 5 6 7 8 9

mf_algos := $(or $(call mf_list,ALGOS),$(mf_ALGO),auto)
mf_rank_list := $(or $(call mf_list,RANKS),$(mf_RANK),$(if $(filter-out nmf,$(mf_algos)),16 32 64 128,2 4 8 16 32))
mf_with_lambda := sgd als ials nmf
mf_lambdas = $(or $(and $(filter $1,$(mf_with_lambda)),$(or $(call mf_list,LAMBDAS_$1),$(call mf_list,LAMBDAS))),auto)

$(call mf_check_list,ALGOS,algorithms such as sgd,a b c d e f g h i j k l m n o p q r s t u v w x y z)
$(call mf_check_list,RANKS,whole numbers,$(mf_digits))
$(foreach mf_n,LAMBDAS $(addprefix LAMBDAS_,$(mf_with_lambda)),$(call mf_check_list,$(mf_n),numbers,$(mf_digits) . e- e))
ifneq ($(filter-out rmse mae $(addsuffix @%,precision recall ndcg map),$(mf_METRIC))$(word 2,$(mf_METRIC)),)
$(error METRIC must be rmse, mae, precision@K, recall@K, ndcg@K or map@K, not '$(mf_METRIC)')
endif

ifneq ($(mf_tuning),)
$(foreach mf_n,$(filter-out $(mf_algos),$(mf_with_lambda)),$(if $(mf_LAMBDAS_$(mf_n)), \
    $(error LAMBDAS_$(mf_n) is set, but ALGOS does not list $(mf_n))))
$(if $(mf_LAMBDAS),$(if $(filter $(mf_with_lambda),$(mf_algos)),, \
    $(error LAMBDAS is set, but ALGOS lists none of $(mf_with_lambda))))
$(foreach mf_n,$(filter --algo --algo=% --rank --rank=% -k% --lambda --lambda=%,$(mf_TRAIN_FLAGS)), \
    $(error TRAIN_FLAGS has $(mf_n), which tune sets; use ALGOS, RANKS or LAMBDAS))

# ials predicts no ratings, so only ranking can compare it with the others.
mf_metric := $(or $(mf_METRIC),$(and $(filter ials,$(mf_algos)),$(filter-out ials,$(mf_algos)), \
    ndcg@$(or $(firstword $(call mf_list,AT)),10)))
mf_metric_at := $(word 2,$(subst @, ,$(mf_metric)))

# The test part is cut as the split stage cuts it, and dropped. A test set of the user's needs no cutting.
mf_tune/split = $(call mf_splitting,$(mf_SPLIT_FLAGS))$\
    $(call mf_file_flag,--train-out,tune/train.mf) $(if $(mf_unsplit),$\
    --test-out $(call mf_path,tune/valid.mf)$(call mf_flag,--test-share,$(mf_VALID)),$\
    --test-out /dev/null --valid-out $(call mf_path,tune/valid.mf)$(call mf_flag,--valid-share,$(mf_VALID)))
mf_tune/group = $(call mf_grouping,tune/train.mf,tune/grouped.mf)

$(call mf_target,tune/train.mf tune/valid.mf) &: $(call mf_target,$(mf_filtered)) \
    $(call mf_if_changed,tune/split) $(call mf_if_lost,tune/train.mf tune/valid.mf)
	$(call mf_run,tune/split)

$(call mf_target,tune/grouped.mf): $(call mf_target,tune/train.mf) $(call mf_if_changed,tune/group)
	$(call mf_run,tune/group,$(mf_device))

# A point is named ALGO_RANK_LAMBDA.
mf_points := $(call mf_unique,$(foreach mf_a,$(mf_algos),$(foreach mf_k,$(mf_rank_list), \
    $(addprefix tune/$(mf_a)_$(mf_k)_,$(call mf_lambdas,$(mf_a))))))
mf_point_flag = $(call mf_flag,$2,$(filter-out auto,$(word $3,$(subst _, ,$(notdir $1)))))
mf_point_flags = $(call mf_point_flag,$1,--algo,1)$(call mf_point_flag,$1,-k,2)$(call mf_point_flag,$1,--lambda,3)

define mf_point_rule
mf_$1 = $$(call mf_trial,$1,tune/grouped.mf,tune/valid.mf,$$(call mf_point_flags,$1),$$(mf_metric_at))
$$(call mf_target,$1.txt): $$(call mf_target,tune/grouped.mf tune/valid.mf) $$(call mf_if_changed,$1)
	$$(call mf_run_trial,$1,$(words $(mf_points)))
endef
$(foreach mf_p,$(mf_points),$(eval $(call mf_point_rule,$(mf_p))))

# It runs every time, to show the table, but leaves an unchanged choice alone, so that nothing is trained again.
$(call mf_target,tune/choice.txt): $(call mf_target,$(mf_points:=.txt)) mf_changed
	@rm -f $(call mf_path,tune/.context)
	@$(mf_trials) choose $(call mf_path,tune) $(call mf_quote,$(mf_metric)) $(notdir $(mf_points:=.txt))
	@printf %s $(call mf_quote,$(mf_METRIC)) >$(call mf_path,tune/.metric)
	@printf %s $(call mf_quote,$(mf_context)) >$(call mf_path,tune/.context)
endif

tune: $(if $(mf_tuning),all)
	$(if $(mf_tuning),,$(error name tune on the command line, or set TUNE = yes before the include))

.PHONY: mf_clean_tune
clean: mf_clean_tune
mf_clean_tune:
	@$(call mf_clean_folder,tune,*_*_*.txt train.mf valid.mf grouped.mf choice.txt sweep.csv .context .metric)

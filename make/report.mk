# report: one HTML page about the run.

mf_measure = $(mf_testing) -q --json -o $(call mf_path,eval.json)
$(call mf_target,eval.json): $(call mf_target,model.mf $(mf_test)) $(call mf_if_changed,measure)
	$(mf_check_test)
	$(call mf_run,measure)

mf_sweep := $(if $(mf_tuned),tune/sweep.csv)
mf_metrics := $(if $(mf_test),eval.json)
mf_report = mf-report $(call mf_path,model.mf) --title $(call mf_quote,$(mf_DATA)) --data $(call mf_path,all.mf)$\
    $(call mf_file_flag,--seen,$(filter-out all.mf,$(mf_rated)))$(call mf_file_flag,--log,$(mf_log))$\
    $(call mf_file_flag,--eval,$(mf_metrics))$(call mf_file_flag,--sweep,$(mf_sweep))$\
    $(call mf_file_flag,--stages,times.csv)$(mf_labels) -o $(call mf_path,report.html)

# The stages behind this page, and the refit if this run asks for one, as LABEL:STAGE. OUT may also hold the
# times of others, from earlier runs.
mf_refitted := $(if $(filter refit recommend,$(MAKECMDGOALS)),$(filter final.mf,$(mf_final)))
mf_timed := convert:convert $(if $(mf_TEST),convert-test:convert_test) $(if $(mf_FILTER_FLAGS),filter:filter) \
    $(if $(mf_scales),scale:scale) $(if $(mf_unsplit),,split:split) group:group train:train $(if $(mf_test),evaluate:measure) \
    $(if $(mf_refitted),$(if $(mf_regrouped),group-all:regroup) refit:refit)

# A longer sweep changes its table, even when it leaves the choice alone.
$(call mf_target,report.html): $(call mf_target,model.mf $(mf_rated) $(mf_metrics) $(mf_choice) $(mf_refitted)) \
    $(call mf_if_changed,report) $(if $(mf_tuning),mf_changed,$(call mf_target,$(mf_sweep)))
	@$(mf_files) claim $(call mf_outputs,report)
	@{ echo stage,seconds; for pair in $(mf_timed); do \
	    LC_ALL=C awk -v stage="$${pair%:*}" 'NR == 2 { printf "%s,%.3f\n", stage, $$1 - began } { began = $$1 }' \
	        <$(call mf_path,.)"$${pair#*:}.times"; done; \
	    $(if $(mf_tuned),LC_ALL=C awk -F$(mf_comma) '{ sum += $$5 } END { print "all points of tune$(mf_comma)" sum }' \
	        <$(call mf_path,$(mf_sweep));) } >$(call mf_path,times.csv)
	$(call mf_run,report)

report: $(call mf_target,report.html) mf_tidy
	@printf 'Open %s in a browser.\n' $(call mf_path,report.html)

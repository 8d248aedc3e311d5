# Trials, which tune and cv are made of: a model is trained and measured, and only its figures are kept.

mf_trials := bash $(call mf_quote,$(mf_root)/make/trials.sh)

# $(call mf_trial,NAME,TRAIN,TEST,FLAGS,AT) is the command. The folder NAME.tmp lasts as long as it runs.
mf_trial = $(mf_prefix)mf-train -q $(call mf_path,$2)$4$(mf_fit_flags) -o $(call mf_path,$1.tmp/model.mf) && \
    $(mf_prefix)mf-info --json --top 0 $(call mf_path,$1.tmp/model.mf) && \
    $(mf_prefix)$(call mf_evaluation,$1.tmp/model.mf,$3,$2,$5) -q --json

# Make shows its -j only to recipes. Without a number, any number of jobs may run.
mf_jobs = $(if $(filter -j,$(MAKEFLAGS)),$1,$(or $(patsubst -j%,%,$(lastword $(filter -j%,$(MAKEFLAGS)))),1))

# $(call mf_run_trial,NAME,COUNT) runs the command mf_NAME, one of COUNT such trials, into NAME.txt.
define mf_run_trial
@$(call mf_begin,$1)
@$(mf_trials) run $(call mf_path,$1) $2 $(call mf_jobs,$2) '$(mf_THREADS)' $(or $(mf_DEVICE),auto) \
    $(call mf_quote,$(mf_$1))
@$(call mf_end,$1)
endef

# $(call mf_clean_folder,FOLDER,PATTERN...) removes those files, and the folder if nothing else is in it.
mf_clean_folder = cd $(call mf_path,$1) 2>/dev/null || exit 0; \
    rm -rf $2 $(patsubst %.txt,%.tmp,$(filter %*.txt,$2)) .*.done .*.time .slot-* && cd .. && rmdir --ignore-fail-on-non-empty $1

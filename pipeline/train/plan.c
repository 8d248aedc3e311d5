#include "pipeline/train/plan.h"

#include <string.h>

#include "algorithms/list.h"
#include "algorithms/settings.h"
#include "base/numbers.h"
#include "pipeline/train/components.h"
#include "pipeline/train/warm_start.h"

#define AT(field) offsetof(mf_train_options, field)

static const char *const task_names[] = {"ratings", "lists", "both", "components", NULL};

static const mf_option options[] = {
    {"task", MF_OPT_CHOICE, AT(task), "what the model is for",
     .usual = "both for ratings, lists for counts, or what --algo is for", .choices = task_names},
    {"algo", MF_OPT_CHOICE, AT(algorithm), "the algorithm; auto goes by the data", "auto",
     .choice_at = mf_algorithm_choice},
    {"item-features", MF_OPT_TEXT, AT(features[1]),
     "a table about the items, by which new ones get vectors; or none", .usual = "that of --init or --like",
     .argument = "FILE"},
    {"user-features", MF_OPT_TEXT, AT(features[0]), "the same for the users", .argument = "FILE"},
    {"relevant", MF_OPT_REAL, AT(relevant), "the lowest rating that the lists count as a like",
     .usual = "the mean rating", .low = -1e22, .high = 1e22},
    {"repeats", MF_OPT_FLAG, AT(repeats),
     .help = "let the lists hold what a user already has, as in a grocery"},
    {"holdout", MF_OPT_CHOICE, AT(holdout), "how training's own hold-out is cut, as for mf-split --by",
     .usual = "as the data was split, else auto", .choices = mf_split_kind_names},
    {"holdout-like", MF_OPT_TEXT, AT(holdout_like),
     "cut it as the test set in this .mf file was, going by its times", .argument = "FILE"},
    {"update", MF_OPT_CHOICE, AT(update), "the side to train; the other stays as in --init", "both",
     .choices = mf_update_names},
    {"trust-values", MF_OPT_FLAG, AT(trusts_values),
     .help = "accept ratings that lie far from the others, or from the model's"},
    {"skip-unknown", MF_OPT_FLAG, AT(skips_unknown),
     .help = "under --update, go on even if the fixed side does not know most entries"},
    {"components", MF_OPT_TEXT, AT(components), "fit the rows to the known components of this labelled table",
     .argument = "FILE"},
    {"unscaled", MF_OPT_FLAG, AT(unscaled),
     .help = "do not let auto scale cells, or a table of unlike units with gaps"},
    {"ungrouped", MF_OPT_TEXT, AT(ungrouped),
     "the input as it was before mf-group, for an algorithm that keeps the rows' order", .argument = "FILE"},
    {"checkpoint", MF_OPT_TEXT, AT(checkpoint.path), "save the run here at intervals, and when it is stopped",
     .argument = "FILE", .writes = true},
    {"checkpoint-every", MF_OPT_REAL, AT(checkpoint.interval), "the interval; 0 is every epoch", "300",
     .argument = "SECONDS", .high = 1e9},
    {"resume", MF_OPT_FLAG, AT(checkpoint.resumes),
     .help = "go on from the file of --checkpoint, if it exists"},
    MF_OPTION_SEED(AT(seed)),
    {0},
};

/* What the plan is made from. */
typedef struct {
    mf_train_plan *plan;
    const mf_matrix *data; /* NULL while only the options are checked, which needs --algo */
    const mf_model *init, *like;
    mf_options given;
    bool is_spread;            /* over several processes */
    const mf_algorithm *named; /* by --algo, or NULL */
    const mf_algorithm *algorithms[MF_MAX_PARTS];
    mf_identity resumed; /* of the checkpoint that the run goes on from, if there is one */
} planner;

static bool has_ratings(const mf_matrix *m)
{
    for (int64_t j = 1; j < m->n_entries && m->value_kind == MF_VALUES_RATING; j++) {
        if (m->values[j] != m->values[0]) return true;
        mf_pool_shed_between(&m->pool, j, j + 1);
    }
    return false;
}

static void add_part(planner *p, const mf_algorithm *algorithm, const char *chosen_for)
{
    p->algorithms[p->plan->n_parts] = algorithm;
    p->plan->parts[p->plan->n_parts++].chosen_for = chosen_for;
}

static const mf_model *earlier_model(const planner *p)
{
    return p->like ? p->like : p->init;
}

static bool is_resumed_with(const planner *p, const mf_algorithm *algorithm)
{
    const char *name = mf_identity_value(&p->resumed, p->plan->n_parts ? MF_SECOND_TRAIT "algo" : "algo");
    return name && strcmp(name, algorithm->name) == 0;
}

/* The default for lists is a search, which has none of one algorithm's options and runs in one process. A run
 * that began with the stand-in ends with it. */
static const mf_algorithm *or_stand_in(const planner *p, const mf_algorithm *usual)
{
    if (!usual->is_default || usual->score_kind != MF_SCORE_PREFERENCE) return usual;
    const mf_algorithm *other = mf_algorithm_standing_in(usual->score_kind);
    if ((p->is_spread && !usual->row_cost) || is_resumed_with(p, other)) return other;
    for (const mf_option *option = other->options; option->name; option++) {
        const char *value = mf_options_get(p->given, option->name);
        bool is_for_ratings = p->plan->n_parts && mf_algorithm_takes(p->algorithms[0], option->name, value);
        if (value && !is_for_ratings && !mf_algorithm_takes(usual, option->name, value)) return other;
    }
    return usual;
}

static const mf_algorithm *going_on_from(const planner *p, const mf_factor_model *earlier)
{
    mf_update update = p->plan->options.update;
    /* Without a history, old rows are kept beside new ones, which a new decomposition would not suit. */
    if (p->init && !p->init->has_history && update == MF_UPDATE_BOTH && earlier->n_singular_values &&
        earlier->score_kind == MF_SCORE_PREFERENCE)
        return mf_algorithm_standing_in(earlier->score_kind);
    return or_stand_in(p, mf_algorithm_for_model(earlier, update));
}

static void add_kind(planner *p, mf_score_kind kind)
{
    static const char *const kinds_of_data[] = {[MF_VALUES_RATING] = "values that are all equal",
                                                [MF_VALUES_COUNT] = "counts",
                                                [MF_VALUES_NONE] = "entries without values"};
    const mf_factor_model *earlier = mf_model_part(earlier_model(p), kind);
    if (p->named && p->named->score_kind == kind)
        add_part(p, p->named, NULL);
    else if (earlier)
        add_part(p, going_on_from(p, earlier), p->like ? "the model of --like" : "the model of --init");
    else if (kind == MF_SCORE_RATING)
        add_part(p, mf_algorithm_for_kind(kind), "ratings");
    else
        add_part(p, or_stand_in(p, mf_algorithm_for_kind(kind)),
                 !p->data || has_ratings(p->data) ? "lists" : kinds_of_data[p->data->value_kind]);
}

static mf_status choose_for_task(planner *p, mf_task task, mf_error *err)
{
    if (task != MF_TASK_LISTS && p->data && p->data->value_kind == MF_VALUES_NONE)
        return mf_fail(err, MF_EDATA,
                       "%s: has no values, so there are no ratings to predict; give --task lists",
                       mf_matrix_name(p->data));
    if (task != MF_TASK_LISTS) add_kind(p, MF_SCORE_RATING);
    if (task != MF_TASK_RATINGS) add_kind(p, MF_SCORE_PREFERENCE);
    if (!p->named || p->named == p->algorithms[0] || p->named == p->algorithms[1]) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "--algo %s gives %s, which is not what --task %s asks for; leave one out",
                   p->named->name, p->named->summary, task_names[task]);
}

static mf_status choose_algorithms(planner *p, mf_error *err)
{
    const mf_model *earlier = earlier_model(p);
    bool is_asked = p->plan->options.task == MF_TASK_COMPONENTS;
    if (p->plan->options.task >= 0 && !is_asked)
        return choose_for_task(p, (mf_task)p->plan->options.task, err);
    if (p->named && is_asked && p->named->score_kind != MF_SCORE_RECONSTRUCTION)
        return mf_fail(err, MF_EUSAGE, "--algo %s gives no components; leave it out, or --task",
                       p->named->name);
    if (p->named) {
        add_part(p, p->named, NULL);
    } else if ((is_asked || mf_wants_components(p->data)) && !p->like &&
               (!p->init || mf_factors_is_bare(&p->init->parts[0]))) {
        const mf_algorithm *chosen;
        MF_TRY(mf_algorithm_for_components(&chosen, p->data, p->given, err));
        add_part(p, chosen, is_asked ? "components" : mf_wants_components(p->data));
        p->plan->seeks_components = true;
    } else if (earlier) {
        for (int i = 0; i < earlier->n_parts; i++) add_kind(p, earlier->parts[i].score_kind);
    } else {
        if (has_ratings(p->data)) add_kind(p, MF_SCORE_RATING);
        add_kind(p, MF_SCORE_PREFERENCE);
    }
    return MF_OK;
}

/* The part that an option of the algorithms is meant for, or -1. Unless --task asks for the parts, the
 * options describe the first one, but for those of a default for lists. */
static int addressee(const planner *p, const char *name, const char *value)
{
    int found = -1, last = p->plan->n_parts - 1;
    for (int i = p->plan->options.task >= 0 || p->algorithms[last]->is_default ? last : 0; i >= 0; i--)
        if (mf_algorithm_takes(p->algorithms[i], name, value) &&
            (found < 0 || p->algorithms[found] != p->named))
            found = i;
    return found;
}

static mf_status refuse(const planner *p, const mf_option *option, const char *value, mf_error *err)
{
    const mf_option *own = mf_option_named(p->algorithms[0]->options, option->name);
    const char *chosen_for = p->plan->parts[0].chosen_for;
    bool is_choice = option->type == MF_OPT_CHOICE && own;
    bool suits_lists = p->plan->n_parts > 1 && mf_algorithm_takes(p->algorithms[1], option->name, value);
    char takers[128] = "";
    if (own && !is_choice) MF_TRY(mf_option_check(own, value, err));
    for (const mf_algorithm *const *a = mf_algorithms; *a; a++)
        if (mf_algorithm_takes(*a, option->name, value))
            mf_append_word(takers, sizeof takers, " or ", (*a)->name);
    return mf_fail(err, MF_EUSAGE,
                   "--%s%s%s means nothing to --algo %s%s%s; leave it out, or use --algo %s%s", option->name,
                   is_choice ? " " : "", is_choice ? value : "", p->algorithms[0]->name,
                   chosen_for ? ", which auto chose for " : "", chosen_for ? chosen_for : "", takers,
                   suits_lists ? ". With --task both, it is for the lists" : "");
}

/* An option that says how to train goes to every part that takes it. One that belongs to the objective goes
 * to a single part, since its scale differs from one algorithm to the next. So does the rank that comes with
 * --algo, or with a model whose parts each have their own. */
static mf_status share_option(const planner *p, const mf_option *option, mf_error *err)
{
    const char *value = mf_options_get(p->given, option->name);
    if (!value) return MF_OK;
    int meant = addressee(p, option->name, value);
    if (meant < 0) return refuse(p, option, value, err);
    for (int i = 0; i < p->plan->n_parts; i++) {
        const mf_option *own = mf_option_named(p->algorithms[i]->options, option->name);
        bool ranks_differ = p->named || (p->init && p->init->n_parts > 1);
        bool is_for_one =
            own && (own->in_objective || (ranks_differ && own->field == offsetof(mf_settings, rank)));
        if (own && (i == meant || !is_for_one)) mf_option_try(own, p->plan->parts[i].settings, value);
    }
    return MF_OK;
}

static mf_status take_options(const planner *p, mf_error *err)
{
    mf_train_plan *plan = p->plan;
    mf_joint_option joint;
    for (int i = 0; i < plan->n_parts; i++) {
        MF_TRY(mf_settings_make(&plan->parts[i].settings, &plan->pool, p->algorithms[i], NULL, err));
        plan->parts[i].settings->update = plan->options.update;
        plan->parts[i].settings->seed = plan->options.seed;
    }
    for (int i = 0; mf_joint_option_at(&joint, i); i++) MF_TRY(share_option(p, &joint.option, err));
    for (int i = 0; i < plan->n_parts; i++) MF_TRY(mf_settings_check(plan->parts[i].settings, err));
    const char *for_lists = plan->options.repeats            ? "repeats"
                            : !isnan(plan->options.relevant) ? "relevant"
                                                             : NULL;
    if (!for_lists || p->algorithms[plan->n_parts - 1]->score_kind == MF_SCORE_PREFERENCE) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "--%s is for the lists, which %s does not train; add --task both",
                   for_lists, p->algorithms[0]->name);
}

static mf_status start_plan(planner *p, mf_error *err)
{
    mf_train_options *o = &p->plan->options;
    MF_TRY(mf_options_read(options, o, p->given, err));
    p->named = mf_algorithm_named(mf_algorithm_choice(o->algorithm));
    if (!o->checkpoint.path && (o->checkpoint.resumes || mf_options_get(p->given, "checkpoint-every")))
        return mf_fail(err, MF_EUSAGE, "--resume and --checkpoint-every need --checkpoint FILE");
    return o->checkpoint.path ? mf_checkpoint_check_path(o->checkpoint.path, err) : MF_OK;
}

static mf_status check(mf_options given, mf_error *err)
{
    mf_train_plan plan = {0};
    planner p = {&plan, .given = given};
    mf_status status = start_plan(&p, err);
    /* With two parts, an option may be meant for an algorithm that the data is yet to choose. */
    bool is_known = status == MF_OK && p.named && plan.options.task != MF_TASK_BOTH;
    if (is_known) status = choose_algorithms(&p, err);
    if (is_known && status == MF_OK) status = take_options(&p, err);
    mf_pool_free(&plan.pool);
    return status;
}

const mf_operation mf_train_operation = {"train", {options}, .takes_algorithm_options = true, .check = check};

/* An algorithm that is named without a task fits the values as they are. */
static mf_status plan_likes(const planner *p, mf_part_plan *part, mf_error *err)
{
    const mf_train_options *o = &p->plan->options;
    const mf_factor_model *earlier = mf_model_part(earlier_model(p), MF_SCORE_PREFERENCE);
    part->relevant = o->relevant;
    part->repeats =
        earlier && !mf_options_get(p->given, "repeats") ? mf_factors_repeats(earlier) : o->repeats;
    if (!isnan(o->relevant) && p->data->value_kind != MF_VALUES_RATING)
        return mf_fail(err, MF_EDATA, "%s: holds no ratings to compare with --relevant; leave that out",
                       mf_matrix_name(p->data));
    if (isnan(o->relevant) && earlier) part->relevant = mf_factors_relevant(earlier);
    part->learns_likes =
        !isnan(part->relevant) || (!earlier && (o->task >= 0 || !p->named) && has_ratings(p->data));
    return MF_OK;
}

/* As with likes, an algorithm that is named without a task fits the values as they are. */
static mf_status plan_link(const planner *p, mf_part_plan *part, mf_error *err)
{
    const mf_factor_model *earlier = part->init ? part->init : mf_model_part(p->like, MF_SCORE_RATING);
    mf_loss loss = mf_loss_of(part->settings);
    bool is_wanted = earlier ? earlier->link != MF_LINK_NONE
                             : (p->plan->options.task >= 0 || !p->named) && !p->plan->seeks_components &&
                                   has_ratings(p->data) && !mf_is_scaled(&p->data->scaling);
    if (loss == MF_LOSS_SQUARED && is_wanted) part->link = MF_LINK_LINEAR;
    if (loss == MF_LOSS_LOGISTIC) part->link = MF_LINK_LOGISTIC;
    if (!part->init || (part->init->link == MF_LINK_LOGISTIC) == (loss == MF_LOSS_LOGISTIC)) return MF_OK;
    return mf_fail(
        err, MF_EUSAGE,
        "only a model that has --loss logistic can go on with it, and with no other loss; keep the "
        "earlier model's algorithm and loss, or train afresh without --init");
}

/* A model that goes on keeps its settings. Its rows are nearly right already, so a share of its epochs will
 * do. */
static void keep_settings(mf_part_plan *part)
{
    enum { EPOCHS_PER_WARM_EPOCH = 4, FEWEST_EPOCHS = 2 };
    mf_settings *s = part->settings;
    bool had_epochs = s->epochs > 0;
    mf_settings_inherit(s, part->init,
                        mf_factors_setting(part->init, "update") ? MF_INHERIT_OBJECTIVE
                                                                 : MF_INHERIT_TO_CONTINUE);
    if (had_epochs || s->epochs < FEWEST_EPOCHS || s->method->watch) return;
    part->full_epochs = s->epochs;
    s->epochs = (int32_t)mf_max(mf_ceil_div(s->epochs, EPOCHS_PER_WARM_EPOCH), FEWEST_EPOCHS);
}

static mf_status plan_holdout(const planner *p, mf_part_plan *part, mf_error *err)
{
    const mf_matrix *data = p->data;
    int asked = p->plan->options.holdout;
    bool has_times = data->times || (p->init && p->init->history.times);
    if (asked >= 0 && mf_split_is_timed((mf_split_kind)asked) && !has_times)
        return mf_fail(err, MF_EDATA,
                       "%s: has no times, which --holdout %s needs; convert it with its time column",
                       mf_matrix_name(data), mf_split_kind_names[asked]);
    part->holdout = asked >= 0 ? (mf_split_kind)asked : data->split.is_set ? data->split.by : MF_BY_AUTO;
    /* New users are tested on their latest entries. */
    if (part->holdout == MF_BY_NEW_USERS) part->holdout = MF_BY_USER_TIME;
    if (!has_times || (part->holdout != MF_BY_AUTO && !mf_split_is_timed(part->holdout)))
        part->holdout = MF_BY_RANDOM;
    return MF_OK;
}

static mf_status complete_part(const planner *p, mf_part_plan *part, mf_error *err)
{
    mf_settings *s = part->settings;
    mf_score_kind kind = s->algorithm->score_kind;
    const mf_factor_model *like = mf_model_part(p->like, kind);
    bool may_be_new = p->plan->n_parts > 1 && s->update == MF_UPDATE_BOTH && p->init &&
                      p->init->parts[0].score_kind != MF_SCORE_RECONSTRUCTION;
    MF_TRY(plan_holdout(p, part, err));
    part->trusts_values = p->plan->options.trusts_values;
    part->init = mf_model_part(p->init, kind);
    if (p->init && !part->init && !may_be_new) part->init = &p->init->parts[0];
    if (part->init) MF_TRY(mf_warm_start_adopt(s, part->init, err));
    if (like) mf_settings_inherit(s, like, part->init ? MF_INHERIT_TO_CONTINUE : MF_INHERIT_ALL);
    if (part->init && s->update == MF_UPDATE_BOTH) keep_settings(part);
    mf_options_default(s->algorithm->options, s);
    if (s->rank < 0) s->rank = s->algorithm->default_rank ? s->algorithm->default_rank(p->data) : 1;
    if (kind == MF_SCORE_RATING) return plan_link(p, part, err);
    return kind == MF_SCORE_PREFERENCE ? plan_likes(p, part, err) : MF_OK;
}

mf_status mf_plan_training(mf_train_plan *out, const mf_matrix *data, const mf_model *init,
                           const mf_model *like, mf_options given, bool is_spread, mf_error *err)
{
    planner p = {out, data, init, like, given, .is_spread = is_spread};
    MF_TRY(start_plan(&p, err));
    if (!is_spread) MF_TRY(mf_checkpoint_peek(&p.resumed, &out->options.checkpoint, err));
    if (out->options.update != MF_UPDATE_BOTH && !init)
        return mf_fail(err, MF_EUSAGE,
                       "--update holds one side of a model fixed; name that model with --init");
    if (out->options.skips_unknown && out->options.update == MF_UPDATE_BOTH)
        return mf_fail(err, MF_EUSAGE, "--skip-unknown is for --update users or items; leave it out");
    const char *seed = earlier_model(&p) && out->options.update == MF_UPDATE_BOTH
                           ? mf_factors_setting(&earlier_model(&p)->parts[0], "seed")
                           : NULL;
    if (seed && !mf_options_get(given, "seed"))
        mf_option_try(mf_option_named(options, "seed"), &out->options, seed);
    MF_TRY(choose_algorithms(&p, err));
    MF_TRY(take_options(&p, err));
    for (int i = 0; i < out->n_parts; i++) MF_TRY(complete_part(&p, &out->parts[i], err));
    return MF_OK;
}

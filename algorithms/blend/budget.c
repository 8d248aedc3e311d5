#include "algorithms/blend/budget.h"

/* For each second: two server cores of 2019, and an H100 with its host. */
struct mf_rates {
    double products, softmax; /* floating-point operations, in fp32 and as the softmax runs */
    double gathers;           /* floats of rows that a sparse matrix picks */
    double streams;           /* floats that are passed over on the device */
    double host;              /* floats that are made, copied or picked on the host */
    double factorizations;    /* rank^3 */
    double terms;             /* of the neighbours */
    double budget;            /* at a million entries and the normal effort */
    double least, most;       /* times that budget, for data that is small and large */
    double millions;          /* of entries that each budget must at least pay for */
    int64_t most_entries;
    int32_t most_judged;
};

static const struct mf_rates cpu = {110e9, 90e9, 3.5e9, 2.5e9, 1.5e9,   1e9, 150e6,
                                    48,    0.27, 2,     6,     3000000, 6000};
static const struct mf_rates gpu = {40e12, 670e12, 900e9, 500e9, 2.5e9,   40e9, 20e9,
                                    7,     0.35,   1.3,   40,    8000000, 20000};

mf_budget mf_budget_for(mf_effort effort, bool is_gpu, int64_t n_entries, int32_t n_users)
{
    static const double ENTRIES_FOR_EACH_JUDGED = 45; /* users with more cost more, and tell more */
    const struct mf_rates *rates = is_gpu ? &gpu : &cpu;
    double times[] = {[MF_EFFORT_LOW] = 0.2, [MF_EFFORT_NORMAL] = 1, [MF_EFFORT_HIGH] = is_gpu ? 6 : 30};
    double size = (double)n_entries / 1e6, breadth = fmin(sqrt(times[effort]), 3);
    /* Large data must at least pay for its last fit. */
    double growth = fmax(fmin(fmax(sqrt(size), rates->least), rates->most), size / rates->millions);
    double judged =
        rates->most_judged * fmin(fmax(ENTRIES_FOR_EACH_JUDGED * n_users / (double)n_entries, 0.25), 1);
    return (mf_budget){rates, rates->budget * times[effort] * growth,
                       (int64_t)(breadth * (double)rates->most_entries), (int32_t)(breadth * judged)};
}

double mf_cost_of_spectrum(const mf_budget *b, mf_sizes s, int32_t rank, int32_t passes)
{
    const struct mf_rates *r = b->rates;
    double width = mf_subspace_width(rank, (int64_t)s.users, (int64_t)s.items), rows = fmin(s.users, s.items);
    return (passes + 2) * 2 * s.entries * width / r->gathers +
           (passes + 3) * 2.4 * rows * width * width / r->products +
           (1 + passes / 8.0) * width * width * width / r->factorizations +
           ((s.users + s.items) * (width + 200) * 2 + 30 * s.entries) / r->host +
           s.neighbour_terms / r->terms;
}

double mf_cost_of_steps(const mf_budget *b, mf_sizes s, int32_t rank, int32_t negatives, int32_t steps)
{
    const struct mf_rates *r = b->rates;
    double floats = (s.users + s.items) * rank;
    /* The exponentials cost about as much as 32 more factors. */
    double step = mf_descent_work(s.users, s.items, rank + 32, negatives) / r->softmax +
                  2 * s.entries * rank / r->gathers + 14 * floats / r->streams;
    return steps * step + 2 * floats / r->host;
}

double mf_cost_of_ials(const mf_budget *b, mf_sizes s, int32_t rank)
{
    enum { EPOCHS = 15, PRODUCTS_FOR_A_ROW = 4 };
    const struct mf_rates *r = b->rates;
    double rows = s.users + s.items;
    return EPOCHS * PRODUCTS_FOR_A_ROW *
               (s.entries * rank / r->gathers + 4 * rows * rank * rank / r->products) +
           4 * rows * rank / r->host;
}

double mf_cost_of_lists(const mf_budget *b, mf_sizes s, int32_t rank, int32_t n_judged)
{
    return 2 * n_judged * s.items * (rank + 32) / b->rates->softmax +
           (s.items + 4.0 * n_judged) * (rank + 32) / b->rates->host;
}

#include "operators/suppression.h"

#include <string.h>

// A box may be given by either pair of opposite corners.
static box upright(box b) {
    return (box){lesser(b.top, b.bottom), lesser(b.left, b.right), greater(b.top, b.bottom), greater(b.left, b.right)};
}

// Lists the best boxes that overlap no better one too much, and fills the rest of `limit` with zeros. `scores_out` may
// be absent. The workspace has a candidate and a box for each of `count`.
OPERATOR(suppress, source boxes, scores, overlap_threshold, score_threshold;
         destination indices_out, scores_out, count_out; int32_t count, limit;) {
    const float *scores = start_of(t, p->scores), least = *(float *)start_of(t, p->score_threshold);
    const float too_much = *(float *)start_of(t, p->overlap_threshold);
    int32_t *indices = start_of(t, p->indices_out), left = 0, found = 0;
    candidate *heap = (candidate *)t->workspace;
    box *kept = (box *)(heap + p->count);
    for (int32_t index = 0; index < p->count; index++) {
        if (scores[index] > least) heap[left++] = (candidate){scores[index], index};
    }
    make_heap(heap, left);
    memset(indices, 0, p->limit * sizeof *indices);
    while (left && found < p->limit) {
        const int32_t best = take_best(heap, &left).index;
        const box corners = upright(((const box *)start_of(t, p->boxes))[best]);
        int32_t rival = 0;
        while (rival < found && !(overlap_of(kept[rival], corners) >= too_much)) rival++;
        if (rival == found) kept[found] = corners, indices[found++] = best;
    }
    *(int32_t *)start_of(t, p->count_out) = found;
    float *chosen_scores = start_of(t, p->scores_out);
    for (int32_t i = 0; chosen_scores && i < p->limit; i++) chosen_scores[i] = i < found ? scores[indices[i]] : 0;
}

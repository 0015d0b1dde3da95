// An SSD's post-processing, as runtime/ops/families/detection.py defines it. Boxes come off a heap, best first, and
// only those that are looked at are decoded.
#include <math.h>

#include "operators/suppression.h"

// Rows of floats, or of int8 values where there is a scale.
typedef struct {
    int32_t row_values, zero_point;
    float scale;
} real_rows;

// The workspace has a candidate for each box or class, then a detection for each of `limit`.
OPERATOR(detect, source encodings, scores, anchors; destination boxes_out, classes_out, scores_out, count_out;
         real_rows encoding_rows, score_rows, anchor_rows; int32_t boxes, classes, most_detections, classes_per_box;
         int32_t by_class, limit; float least_score, most_overlap; float scales[4];);

static float real_at(const void *values, real_rows rows, int32_t row, int32_t column) {
    const int32_t i = row * rows.row_values + column;
    return rows.scale ? (float)(((const int8_t *)values)[i] - rows.zero_point) * rows.scale
                      : ((const float *)values)[i];
}

static float score_of(const detect_parameters *p, const task *t, int32_t index, int32_t label) {
    return real_at(start_of(t, p->scores), p->score_rows, index, p->score_rows.row_values - p->classes + label);
}

static box decode(const detect_parameters *p, const task *t, int32_t index) {
    double relative[4], anchor[4];
    for (int i = 0; i < 4; i++) {
        relative[i] = (double)real_at(start_of(t, p->encodings), p->encoding_rows, index, i) / p->scales[i];
        anchor[i] = real_at(start_of(t, p->anchors), p->anchor_rows, index, i);
    }
    const float y = (float)(relative[0] * anchor[2] + anchor[0]), x = (float)(relative[1] * anchor[3] + anchor[1]);
    const float up = (float)(0.5 * exp(relative[2]) * anchor[2]), across = (float)(0.5 * exp(relative[3]) * anchor[3]);
    return (box){y - up, x - across, y + up, x + across};
}

static detection *detections_of(const detect_parameters *p, const task *t) {
    return (detection *)((candidate *)t->workspace + max_of(p->boxes, p->classes));
}

// Keeps the best of the workspace's candidates that clash with no better one, and returns how many.
static int32_t suppress(const detect_parameters *p, const task *t, int32_t count) {
    detection *kept = detections_of(p, t);
    int32_t found = 0;
    make_heap((candidate *)t->workspace, count);
    while (count && found < p->limit) {
        const candidate best = take_best((candidate *)t->workspace, &count);
        const box corners = decode(p, t, best.index);
        int32_t rival = 0;
        while (rival < found && !(overlap_of(kept[rival].corners, corners) > p->most_overlap)) rival++;
        if (rival == found) kept[found++] = (detection){corners, best};
    }
    return found;
}

static void report(const detect_parameters *p, const task *t, int32_t row, box corners, float label, float score) {
    ((box *)start_of(t, p->boxes_out))[row] = corners;
    ((float *)start_of(t, p->classes_out))[row] = label;
    ((float *)start_of(t, p->scores_out))[row] = score;
}

static float best_score_of(const detect_parameters *p, const task *t, int32_t index) {
    const int32_t first = (index + 1) * p->score_rows.row_values - p->classes;
    union {
        float real;
        int8_t stored;
    } best;
    if (p->score_rows.scale) {
        t->kernels->s8_max_of_rows(&best.stored, (int8_t *)start_of(t, p->scores) + first, 1, p->classes);
    } else {
        t->kernels->f32_max_of_rows(&best.real, (float *)start_of(t, p->scores) + first, 1, p->classes);
    }
    return real_at(&best, p->score_rows, 0, 0);
}

static int32_t detect_by_best_score(const detect_parameters *p, const task *t) {
    candidate *heap = (candidate *)t->workspace;
    int32_t count = 0;
    for (int32_t index = 0; index < p->boxes; index++) {
        const float score = best_score_of(p, t, index);
        if (score >= p->least_score) heap[count++] = (candidate){score, index};
    }
    const int32_t found = suppress(p, t, count);
    for (int32_t i = 0; i < found; i++) {
        const detection d = detections_of(p, t)[i];
        for (count = 0; count < p->classes; count++)
            heap[count] = (candidate){score_of(p, t, d.found.index, count), count};
        make_heap(heap, count);
        for (int32_t rank = 0; rank < p->classes_per_box && count; rank++) {
            const candidate label = take_best(heap, &count);
            report(p, t, i * p->classes_per_box + rank, d.corners, (float)label.index, label.score);
        }
    }
    return found;
}

// The outputs hold the best so far, in order. A box that cannot get in cannot suppress one that can.
static int32_t detect_by_class(const detect_parameters *p, const task *t) {
    candidate *heap = (candidate *)t->workspace;
    const box *boxes = start_of(t, p->boxes_out);
    const float *labels = start_of(t, p->classes_out), *scores = start_of(t, p->scores_out);
    const int32_t last = p->most_detections - 1;
    int32_t total = 0;
    for (int32_t label = p->classes - 1; label >= 0; label--) {
        const float least = total > last ? scores[last] : p->least_score;
        int32_t count = 0;
        for (int32_t index = 0; index < p->boxes; index++) {
            const float score = score_of(p, t, index, label);
            if (score >= least) heap[count++] = (candidate){score, index};
        }
        for (int32_t i = 0, found = suppress(p, t, count); i < found; i++) {
            const detection d = detections_of(p, t)[i];
            if (total > last && d.found.score <= scores[last]) break;
            int32_t row = total > last ? last : total++;
            for (; row > 0 && scores[row - 1] < d.found.score; row--) {
                report(p, t, row, boxes[row - 1], labels[row - 1], scores[row - 1]);
            }
            report(p, t, row, d.corners, (float)label, d.found.score);
        }
    }
    return total;
}

OPERATOR_BODY(detect) {
    for (int32_t row = 0; row < p->most_detections * p->classes_per_box; row++) report(p, t, row, (box){0}, 0, 0);
    *(float *)start_of(t, p->count_out) = (float)(p->by_class ? detect_by_class(p, t) : detect_by_best_score(p, t));
}

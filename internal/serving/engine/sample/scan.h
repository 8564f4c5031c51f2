#pragma once

// The logits are read as rows of TY_COLUMNS.
enum { TY_COLUMNS = 1024 };

// ty_column_peaks writes the highest logit of each column.
void ty_column_peaks(const float *logits, int count, float *peaks);

// ty_weigh writes exp((logit - peak) * scale) for each logit, and returns the sum.
double ty_weigh(const float *logits, int count, float peak, float scale, float *weights);

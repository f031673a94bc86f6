/* The state of a recent step, kept in memory by every process, so that any survivors can go on from it. */
#ifndef RF_TRAIN_ROLLBACK_H
#define RF_TRAIN_ROLLBACK_H

#include "cluster/cluster.h"
#include "store/model.h"

/* Where it is kept, or NULL if no loss can be survived. */
rf_rollback_state *rf_rollback_place(const rowfit_context *context);

/* These copy the tensors that a trainer exposes. */
rowfit_status rf_rollback_save(rf_rollback_state *rollback, const rowfit_model *state, rowfit_error *error);
void rf_rollback_restore(const rf_rollback_state *rollback, const rowfit_model *state);

/* Overwrites them with those of rank 0. Collective. */
rowfit_status rf_state_broadcast(const rowfit_context *context, const rowfit_model *state, rowfit_error *error);

#endif

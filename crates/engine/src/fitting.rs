//! `fit: mask`: boxes that follow their instance masks.

use crate::array::Fault;
use crate::graph::Types;
use crate::graph::types::instance_masks;
use crate::plan::{Compute, Fields, Foreground, Value};

/// Fits the boxes whose masks have changed since they were last fitted.
pub fn fit_boxes(fields: &mut Fields, types: &Types, compute: Compute) -> Result<(), Fault> {
    for owner in types.iter().filter(|(_, field)| field.rules.fit.is_some()).map(|(name, _)| name) {
        let Some(name) = instance_masks(types, owner) else { continue };
        let Some(mut instances) = fields.get(name).cloned() else { continue };
        let views = fields.get_mut(owner).into_iter().flat_map(Value::leaves_mut).zip(instances.leaves_mut());
        for (boxes, instances) in views.filter(|(boxes, instances)| boxes.canvas() == instances.canvas()) {
            let (Some(boxes), Value::Instances { masks, blank, .. }) = (boxes.boxes_mut(), instances) else { continue };
            for (row, (item, mask)) in boxes.items.iter_mut().zip(&mut *masks).enumerate() {
                let has_changed = boxes.fitted.get(row).is_none_or(|fitted| fitted.identity() != mask.identity());
                if item.visibility > 0.0 && has_changed {
                    let found = Foreground::of(mask, blank, compute)?;
                    item.fit(&found);
                    *mask = found.mask;
                }
            }
            boxes.fitted = masks.clone();
        }
        fields.set(name, instances);
    }
    Ok(())
}

//! `fit: mask`: boxes that follow their instance masks.

use crate::array::Fault;
use crate::graph::Types;
use crate::graph::types::instance_masks;
use crate::plan::{Compute, Fields, Foreground, Value};

/// Fits the boxes whose masks have changed since they were last fitted.
pub fn fit_boxes(fields: &mut Fields, types: &Types, compute: Compute) -> Result<(), Fault> {
    for owner in types.iter().filter(|(_, field)| field.boxes.fit.is_some()).map(|(name, _)| name) {
        let Some((name, mut instances)) =
            instance_masks(types, owner).and_then(|name| Some((name, fields.get(name)?.clone())))
        else {
            continue;
        };
        for (boxes, instances) in
            fields.get_mut(owner).into_iter().flat_map(Value::leaves_mut).zip(instances.leaves_mut())
        {
            let is_aligned = boxes.canvas() == instances.canvas();
            let (Value::Boxes(boxes), Value::Instances { masks, blank, .. }, true) = (boxes, instances, is_aligned)
            else {
                continue;
            };
            for (row, (item, mask)) in boxes.items.iter_mut().zip(&mut *masks).enumerate() {
                if item.visibility > 0.0
                    && boxes.fitted.get(row).is_none_or(|fitted| fitted.identity() != mask.identity())
                {
                    let found = Foreground::of(mask, blank, compute)?;
                    *item = found.fit(*item);
                    *mask = found.mask;
                }
            }
            boxes.fitted = masks.clone();
        }
        fields.set(name, instances);
    }
    Ok(())
}

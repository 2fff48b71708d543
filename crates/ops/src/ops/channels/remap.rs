use crate::array::Fault;
use crate::ops::prelude::*;

/// Gives a mask's ids new values. Pixels that hold its `fill` keep it, unless `from` lists that id.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["from", "to"]))]
#[non_exhaustive]
pub struct Remap {
    /// The old ids.
    pub from: Vec<i64>,
    /// The new id of each.
    pub to: Vec<i64>,
    /// Added to every id that `from` does not list.
    pub shift: i64,
    /// The new id of everything that `from` does not list, in place of `shift`.
    pub others: Option<i64>,
}

impl Remap {
    fn of(&self, id: f64, fill: Option<f64>) -> f64 {
        match self.from.iter().position(|&old| old as f64 == id) {
            Some(i) => self.to[i] as f64,
            None if fill == Some(id) => id,
            None => self.others.map_or(id + self.shift as f64, |new| new as f64),
        }
    }

    fn apply(&self, dtype: DType, fill: Option<f64>, ids: &[u8], out: &mut [u8]) -> Result<(), Fault> {
        let size = dtype.size();
        let mut last = &[][..];
        let mut new = [0; 8];
        for (old, slot) in ids.chunks_exact(size).zip(out.chunks_exact_mut(size)) {
            // Ids come in long runs.
            if !old.iter().eq(last) {
                let from = dtype.read(old, 0);
                let to = self.of(from, fill);
                if from == to {
                    new[..size].copy_from_slice(old);
                } else if dtype.holds(to) {
                    dtype.write(&mut new, 0, to);
                } else {
                    return Err(Fault::mismatch(format!(
                        "`remap` shifts id {from} to {to}, which {dtype} cannot hold; list it in `from`, or declare a \
                         wider `dtype`"
                    )));
                }
                last = old;
            }
            slot.iter_mut().zip(new).for_each(|(slot, byte)| *slot = byte);
        }
        Ok(())
    }
}

impl Operator for Remap {
    const NAME: &str = "remap";
    const EXAMPLE: &str = "{from: [0], to: [255], shift: -1}";
    const TOUCHES: Touches = Touches::Masks;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if self.from.len() != self.to.len() {
            let message = format!("`from` has {} ids and `to` has {}", self.from.len(), self.to.len());
            return Err(Problem::new(message, "give a new id for each old one").at("to"));
        }
        if let Some(id) = self.from.iter().enumerate().find_map(|(i, id)| self.from[..i].contains(id).then_some(id)) {
            step.refuse("from", format!("{id} is listed twice"), "list each id once");
        }
        if self.others.is_some() && self.shift != 0 {
            step.warn_unused("shift", "beside `others`");
        }
        for (key, ids) in [("from", &self.from[..]), ("to", &self.to), ("others", self.others.as_slice())] {
            let misfit = step.fields().find_map(|(name, field)| {
                let id = ids.iter().find(|&&id| !field.dtype.is_some_and(|dtype| dtype.holds(id as f64)))?;
                Some(Problem::new(format!("`{name}` cannot hold {id}"), "declare a wider `dtype` in `inputs`"))
            });
            step.report(key, misfit.map_or(Ok(()), Err));
        }
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|mask, field| {
            let remap = self.clone();
            let dtype = field.dtype.unwrap_or(DType::U8);
            let fill = field.fill;
            mask.try_opaque(mask.size(), DType::U8, Arc::new(move |_, ids, out| remap.apply(dtype, fill, ids, out)))
        })
    }
}

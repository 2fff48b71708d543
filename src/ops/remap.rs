use super::prelude::*;

/// Gives a mask's ids new values. Its `fill` stays as declared.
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
    /// A shift stops at the ends of the dtype.
    fn of(&self, id: f64) -> f64 {
        let listed = self.from.iter().position(|&old| old as f64 == id).map(|i| self.to[i]);
        listed.or(self.others).map_or(id + self.shift as f64, |new| new as f64)
    }

    fn apply(&self, dtype: DType, ids: &[u8], out: &mut [u8]) {
        if dtype.size() == 1 {
            let mut table = [0; 256];
            (0..=255).for_each(|byte| dtype.write(&mut table, byte.into(), self.of(dtype.read(&[byte], 0))));
            return out.iter_mut().zip(ids).for_each(|(out, &id)| *out = table[usize::from(id)]);
        }
        let mut last = (f64::NAN, 0.0);
        for i in 0..ids.len() / dtype.size() {
            let id = dtype.read(ids, i);
            last = if id == last.0 { last } else { (id, self.of(id)) };
            match last.1 == id {
                true => {
                    out[i * dtype.size()..][..dtype.size()].copy_from_slice(&ids[i * dtype.size()..][..dtype.size()])
                }
                false => dtype.write(out, i, last.1),
            }
        }
    }
}

impl Operator for Remap {
    const NAME: &str = "remap";
    const EXAMPLE: &str = "{from: [0], to: [255], shift: -1}";
    const TOUCHES: Touches = Touches::Masks;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if self.from.len() != self.to.len() {
            return Err(Problem::new(
                format!("`from` has {} ids and `to` has {}", self.from.len(), self.to.len()),
                "give a new id for each old one",
            )
            .at("to"));
        }
        if let Some(id) = self.from.iter().enumerate().find_map(|(i, id)| self.from[..i].contains(id).then_some(id)) {
            step.report("from", Err(Problem::new(format!("{id} is listed twice"), "list each id once")));
        }
        if self.others.is_some() && self.shift != 0 {
            step.warn_unused("shift", "beside `others`");
        }
        for (key, ids) in [("from", &self.from[..]), ("to", &self.to), ("others", self.others.as_slice())] {
            let misfit = step.fields().find_map(|(name, field)| {
                ids.iter()
                    .find(|&&id| !field.dtype.is_some_and(|dtype| dtype.holds(id as f64)))
                    .map(|id| format!("`{name}` cannot hold {id}"))
            });
            step.report(
                key,
                misfit.map_or(Ok(()), |message| Err(Problem::new(message, "declare a wider `dtype` in `inputs`"))),
            );
        }
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|mask, field| {
            let (remap, dtype) = (self.clone(), field.dtype.unwrap_or(DType::U8));
            mask.opaque(mask.size(), DType::U8, move |_, ids, out| remap.apply(dtype, ids, out))
        })
    }
}

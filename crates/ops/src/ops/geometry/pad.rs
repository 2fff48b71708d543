use crate::ops::prelude::*;

/// Adds a border, up to a size or a multiple, or by given amounts. After `resize: {longer side}`, it letterboxes.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Pad {
    /// The least `[height, width]` in pixels, or one number. A volume's has its depth first. A larger side stays.
    #[schemars(with = "Option<Sides>")]
    pub size: Option<Size>,
    /// Each side grows to a multiple of this many pixels: one number, or one for each side, as in `size`.
    #[schemars(with = "Option<Sides>")]
    pub multiple: Option<Size>,
    /// `[left, top, right, bottom]` in pixels, added before `size` and `multiple` are reached.
    #[schemars(inner(range(max = limits::SIDE)))]
    pub padding: Option<[usize; 4]>,
    /// Where the picture lies in the room that `size` and `multiple` add.
    pub position: Position,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

/// Where a padded picture lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Position {
    /// An odd pixel goes to the right and the bottom.
    #[default]
    Center,
    /// All the padding goes to the right and the bottom.
    #[serde(rename = "top left")]
    TopLeft,
    /// Every place is equally likely.
    Random,
}

impl Pad {
    /// The size with `padding` alone, and the final one.
    fn sizes(&self, [height, width]: [usize; 2]) -> [[usize; 2]; 2] {
        let [left, top, right, bottom] = self.padding.unwrap_or_default();
        let padded = [height + top + bottom, width + left + right];
        let [least, multiple] = [self.size, self.multiple].map(|size| size.map_or([1, 1], |size| size.0));
        [padded, [0, 1].map(|axis| padded[axis].max(least[axis]).next_multiple_of(multiple[axis]))]
    }
}

impl Operator for Pad {
    const NAME: &str = "pad";
    const EXAMPLE: &str = "{size: 400, multiple: 32, fill: 114}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["pad if needed", "letterbox"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("min height", "size"), ("min width", "size")];
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        if self.size.is_none() && self.multiple.is_none() && self.padding.is_none() {
            return Err(Problem::new("`pad` has no size", "give `size`, `multiple` or `padding`"));
        }
        if self.position != Position::default() && self.size.is_none() && self.multiple.is_none() {
            step.warn_unused("position", "with `padding` alone");
        }
        check_border(step, self.border, &self.fill);
        step.change_size(|extent| extent.known().map_or(Extent::Open, |size| Extent::Known(self.sizes(size)[1])));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [padded, size] = self.sizes(sample.size);
        let [left, top, ..] = self.padding.unwrap_or_default();
        let before = |axis: usize| match self.position {
            Position::Center => (size[axis] - padded[axis]) / 2,
            Position::TopLeft => 0,
            Position::Random => sample.rng.integer(0, size[axis] - padded[axis]),
        };
        let [above, beside] = [0, 1].map(before);
        Ok(Window { corner: [top + above, left + beside].map(|pixels| -(pixels as isize)), size })
    }

    fn lower(&self, window: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::padded(window.corner, window.size, self.border, self.fill.to_f32()))
    }
}

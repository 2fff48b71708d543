//! Rules for a resized picture's sides. Models were trained on their very roundings, so the arithmetic keeps its order.

/// The nearest multiple, and at least one.
pub fn nearest_multiple(side: f64, multiple: usize) -> usize {
    ((side / multiple as f64).round_ties_even() as usize).max(1).saturating_mul(multiple)
}

/// The nearest multiples, unless their area lies outside the bounds. Qwen2-VL's rule.
pub fn within_area(image: [usize; 2], multiple: usize, [least, most]: [usize; 2]) -> [usize; 2] {
    let unit = multiple as f64;
    let sides = image.map(|side| side as f64);
    let area = sides[0] * sides[1];
    let nearest = sides.map(|side| (side / unit).round_ties_even());
    let nearest_area = nearest[0] * nearest[1] * unit * unit;
    let units = if nearest_area > most as f64 {
        let shrink = (area / most as f64).sqrt();
        sides.map(|side| (side / shrink / unit).floor())
    } else if nearest_area < least as f64 {
        let grow = (least as f64 / area).sqrt();
        sides.map(|side| (side * grow / unit).ceil())
    } else {
        nearest
    };
    units.map(|count| (count as usize).max(1) * multiple)
}

/// The largest scale, up to 100, at which the picture fits into `most` patches. NaFlex's rule.
///
/// It is found by halving, to a precision that decides the rare sizes at which both sides gain a patch almost at once.
pub fn within_patches(image: [usize; 2], patch: usize, most: usize) -> [usize; 2] {
    const PRECISION: f64 = 1e-5;
    let grid = |scale: f64| image.map(|side| (side as f64 * scale / patch as f64).ceil().max(1.0));
    let mut fitting = PRECISION / 10.0;
    let mut too_large = 100.0;
    while too_large - fitting >= PRECISION {
        let middle = (fitting + too_large) / 2.0;
        let [down, across] = grid(middle);
        *if down * across <= most as f64 { &mut fitting } else { &mut too_large } = middle;
    }
    grid(fitting).map(|count| count as usize * patch)
}

/// DETR's rule, before the longer side is truncated. Where the cap binds, the shorter side is rounded.
pub fn capped_shorter_side(image: [usize; 2], shorter: usize, cap: Option<usize>) -> [f64; 2] {
    let sides = image.map(|side| side as f64);
    let short = sides[0].min(sides[1]);
    let long = sides[0].max(sides[1]);
    let binding = cap.map(|cap| cap as f64).filter(|&cap| long / short * shorter as f64 > cap);
    let exact = binding.map_or(shorter as f64, |cap| cap * short / long);
    let rounded = exact.round_ties_even();
    match () {
        _ if rounded == short => sides,
        _ if image[1] < image[0] => [exact * long / short, rounded],
        _ => [rounded, exact * long / short],
    }
}

//! Demand flows backwards: from the outputs to the rectangle of each image that they need.

use super::switches::{Rewrite, Rewrites};
use crate::array::Region;
use crate::plan::image::Image;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Demand<'a> {
    /// Each image comes after its inputs. One that reaches no output has no region.
    pub images: Vec<(&'a Image, Option<Region>)>,
    places: FxHashMap<usize, usize>,
}

impl<'a> Demand<'a> {
    /// It does not look behind an image that `is_leaf`.
    pub fn of(outputs: &[(&'a Image, Region)], rewrites: Rewrites, is_leaf: impl Fn(&Image) -> bool) -> Demand<'a> {
        let mut demand = Demand::default();
        let is_exact = rewrites.allow(Rewrite::FollowDemand);
        for &(output, region) in outputs {
            demand.list(output, &is_leaf);
            demand.add(output, if is_exact { region } else { Region::whole(output.size()) });
        }
        for place in (0..demand.images.len()).rev() {
            match demand.images[place] {
                (image, _) if is_leaf(image) => {}
                (image, Some(wanted)) if is_exact => {
                    image.for_each_need(wanted, |input, region| demand.add(input, region))
                }
                (image, Some(_)) => image.for_each_input(|input| demand.add(input, Region::whole(input.size()))),
                (_, None) => {}
            }
        }
        demand
    }

    fn list(&mut self, image: &'a Image, is_leaf: &impl Fn(&Image) -> bool) {
        if !self.places.contains_key(&image.identity()) {
            if !is_leaf(image) {
                image.for_each_input(|input| self.list(input, is_leaf));
            }
            self.places.insert(image.identity(), self.images.len());
            self.images.push((image, None));
        }
    }

    fn add(&mut self, image: &Image, region: Region) {
        let place = self.place(image);
        let known = &mut self.images[place].1;
        *known = Some(known.map_or(region, |known| known.hull(region)));
    }

    /// In `images`, which must hold it.
    pub fn place(&self, image: &Image) -> usize {
        self.places[&image.identity()]
    }

    pub fn region(&self, image: &Image) -> Option<Region> {
        self.images[*self.places.get(&image.identity())?].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::{DType, Shape};
    use crate::plan::image::Primitive;
    use crate::plan::image::filter::Interpolation;
    use crate::plan::image::matrix::Matrix;
    use crate::plan::image::warp::{Border, Deformation, Sampling, Warp};

    fn input() -> Image {
        Image::new(Shape::new([100, 200], 3), DType::U8, Primitive::Input { sample: 0, field: 0, offset: 0 })
    }

    /// The rows and columns of `input` that these outputs need.
    fn needed(input: &Image, outputs: &[&Image]) -> Option<[std::ops::Range<usize>; 2]> {
        let outputs: Vec<_> = outputs.iter().map(|&output| (output, Region::whole(output.size()))).collect();
        Demand::of(&outputs, Rewrites::ALL, |_| false).region(input).map(|region| [0, 1].map(|axis| region.along(axis)))
    }

    #[test]
    fn each_primitive_asks_for_its_taps_alone() {
        let input = input();
        let crop = |image: &Image| image.window([10, 20], [5, 8]);
        assert_eq!(needed(&input, &[&crop(&input.blur(&[0.2; 5]))]), Some([8..17, 18..30]));
        let halved = input.resize([50, 100], Interpolation::Area, true);
        assert_eq!(needed(&input, &[&crop(&halved)]), Some([20..30, 40..56]));
        let shift = Deformation::projective(Matrix::shift([-30.0, -40.0]));
        let shifted = Warp::new(shift, Sampling::Bilinear, Border::Constant, vec![0.0]);
        assert_eq!(needed(&input, &[&crop(&input.warp([100, 200], shifted))]), Some([48..57, 48..60]));
        assert_eq!(needed(&input, &[&crop(&input.map_by(&input, true, |_| Vec::new()))]), Some([0..100, 0..200]));
    }

    #[test]
    fn readers_are_joined_and_hidden_pieces_are_not_needed() {
        let left = input();
        let right = input();
        let both = Image::paste([100, 400], vec![([0, 0], left.clone()), ([0, 200], right.clone())]);
        let outputs = [&both.window([0, 210], [4, 4]), &both.window([50, 300], [4, 4])];
        assert_eq!((needed(&left, &outputs), needed(&right, &outputs)), (None, Some([0..54, 10..104])));
    }
}

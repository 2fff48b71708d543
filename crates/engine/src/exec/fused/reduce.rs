//! A pass's maps, with the statistics that some of them need.

use super::chain::Chain;
use super::pixels::Pixels;
use super::state::Fused;
use crate::array::{DType, Format};
use crate::exec::render::Rendered;
use crate::kernels::pixel::reduce::{Moments, add_row, add_values};
use crate::plan::rewrite::fuse::{fuse, push_map};
use crate::plan::{Image, Map, Pass, Primitive, Rewrite, Selection};
use std::rc::Rc;

impl<'a> Fused<'a> {
    /// The pass's maps in order, with reduces resolved and levels merged, then those of `tail`.
    pub fn maps(&mut self, pass: &Pass<'a>, tail: &[Map]) -> Rendered<Vec<Map>> {
        let mut maps = Vec::new();
        let rewrites = self.rewrites;
        for &node in pass.maps.iter().rev() {
            if let Primitive::Reduce { of, mean_only, maps: from_moments, .. } = &node.primitive {
                from_moments(&self.reduce(of, *mean_only)?).iter().for_each(|map| push_map(&mut maps, map, rewrites));
            } else if let Primitive::Map(_, map) = &node.primitive {
                push_map(&mut maps, map, rewrites);
            }
        }
        tail.iter().for_each(|map| push_map(&mut maps, map, rewrites));
        Ok(maps)
    }

    fn reduce(&mut self, image: &'a Image, mean_only: bool) -> Rendered<Rc<[Moments]>> {
        let key = (image.identity(), mean_only);
        if let Some(moments) = self.moments.get(&key) {
            return Ok(moments.clone());
        }
        let mut pass = self.fuse(image, Selection::whole(image.size()));
        if !self.is_at_hand(pass.head) {
            pass = fuse(image, Selection::whole(image.size()), |_| true);
        }
        let (pixels, selection) = self.selected(pass.head, pass.selection.clone(), true)?;
        let maps = self.maps(&pass, &[])?;
        let isa = self.isa;
        let mut totals = vec![Moments::EMPTY; image.channels()];
        if let Pixels::Computed(buffer, Format { dtype: DType::F32, plane_stride: Some(stride), .. }) = &pixels
            && maps.is_empty()
            && pass.selection == Selection::whole(pass.head.size())
            && self.rewrites.allow(Rewrite::ReducePlanes)
        {
            for (channel, total) in totals.iter_mut().enumerate() {
                add_values(isa, &buffer.elements()[channel * stride / 4..], stride / 4, mean_only, total);
            }
        } else {
            let chain = Chain::new(isa, &maps, pass.head.channels(), true);
            pixels.reader(isa, &selection).rows(&mut chain.new_row(image.shape.width), &mut |_, row| {
                chain.apply(row);
                add_row(isa, row, mean_only, &mut totals);
            });
        }
        Ok(self.moments.entry(key).or_insert(totals.into()).clone())
    }
}

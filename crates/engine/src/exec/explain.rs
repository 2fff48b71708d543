//! Lists a sample's passes by running them, so that the list cannot differ from what a batch gets.

use super::fused::Fused;
use super::render::{Render, scratch};
use crate::array::{DType, Format, Region, ViewMut, within_memory};
use crate::batch::Sample;
use crate::collate::{Content, Part, share};
use crate::context::Engine;
use crate::error::DataError;
use crate::planner::{Planner, Request};

impl Engine {
    /// A line for each pass that the first sample takes when every step applies. One view stands for all.
    pub fn passes(&self, samples: &[Sample]) -> Result<Vec<String>, DataError> {
        within_memory(|| {
            let request = Request { explain: true, ..Request::default() };
            let plans = Planner { engine: self, samples, request }.plan()?;
            let specs = self.phase(request, samples).graph.outputs.iter();
            let shares: Vec<_> = specs
                .filter_map(|spec| Some((spec.batch_name(), share(spec, &plans[0].fields, None).ok()??)))
                .collect();
            let images = shares.iter().flat_map(|(_, share)| &share.parts).flat_map(Part::images);
            let outputs: Vec<_> = images.map(|image| (image, Region::whole(image.size()))).collect();
            let cache = self.fill_cache(samples, &outputs, &self.threads)?;
            let mut fused = Fused::new(self.isa, self.executor.rewrites(), &cache, &outputs);
            fused.log = Some(Vec::new());
            for (name, share) in &shares {
                let part = &share.parts[0];
                let Some(image) = part.images().first() else { continue };
                let format = match part.content {
                    Content::Pixels { planar, .. } | Content::Patches { planar, .. } => {
                        Format::packed(image.shape, part.dtype, planar)
                    }
                    _ => Format::packed(image.shape, DType::U8, false),
                };
                let mut buffer = scratch(image.shape, format.dtype)?;
                fused.render(image, Region::whole(image.size()), ViewMut { bytes: buffer.bytes_mut(), format })?;
                let layout = if format.is_planar() { " chw" } else { "" };
                let views = if share.parts.len() > 1 { ", for each view" } else { "" };
                let patches =
                    if matches!(part.content, Content::Patches { .. }) { ", then moved into patches" } else { "" };
                fused.log_destination(|| format!("`{name}` as {}{layout}{patches}{views}", part.dtype));
            }
            Ok(fused.log.unwrap_or_default())
        })
    }
}

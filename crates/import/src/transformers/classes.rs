//! The image processors that can be carried over. A saved file leaves out its class's defaults, so they are here.

use serde_json::{Value as Json, json};

/// Classes of one family read their keys alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Resize, crop, rescale, normalise and pad.
    Plain,
    /// It never pads.
    Beit,
    /// As BEiT, but it rescales before it resizes.
    Dinov3,
    /// It neither crops nor pads.
    Segformer,
    ConvNext,
    Levit,
    PoolFormer,
    Dpt,
    Detr,
    /// As DETR, but it rescales before it resizes, and does not antialias.
    RfDetr,
    Sam,
    Sam2,
    NaFlex,
    Qwen,
}

pub struct Class {
    /// Without `ImageProcessor`.
    pub name: &'static str,
    pub family: Family,
    /// The models whose `config.json` stands for it, between spaces.
    pub model_types: &'static str,
    /// Its defaults, of which later ones win. It takes no key that is not in one of them.
    pub defaults: Vec<Json>,
}

/// The keys of every class.
fn common() -> Json {
    json!({
        "do_convert_rgb": null, "do_resize": true, "size": null, "default_to_square": true, "resample": 3,
        "do_center_crop": null, "crop_size": null, "do_rescale": true, "rescale_factor": 1.0 / 255.0,
        "do_normalize": true, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5],
        "do_pad": null, "pad_size": null, "data_format": null,
    })
}

#[rustfmt::skip]
pub fn all() -> Vec<Class> {
    use Family::*;
    let class = |name, family, model_types, own: &[&Json]| {
        let defaults = [common()].into_iter().chain(own.iter().copied().cloned()).collect();
        Class { name, family, model_types, defaults }
    };
    let square = |side: usize| json!({"size": [side, side]});
    let shorter = |side: usize| json!({"size": {"shortest_edge": side}, "default_to_square": false});
    let crop = |side: usize| json!({"do_center_crop": true, "crop_size": side});
    let bilinear = json!({"resample": 2});
    let rgb = json!({"do_convert_rgb": true});
    let imagenet = json!({"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]});
    let openai = json!({
        "image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711],
    });
    let labels = json!({"do_reduce_labels": null, "reduce_labels": null});
    let annotations = json!({"format": null, "do_convert_annotations": null, "default_to_square": false});
    let detr = json!({
        "size": {"shortest_edge": 800, "longest_edge": 1333}, "max_size": 1333, "do_pad": true,
        "pad_and_return_pixel_mask": null,
    });
    let dpt = json!({"keep_aspect_ratio": false, "ensure_multiple_of": 1, "size_divisor": null});
    let qwen = |most: usize, frames: usize| json!({
        "size": {"shortest_edge": 3136, "longest_edge": most}, "default_to_square": false,
        "patch_size": 14, "merge_size": 2, "temporal_patch_size": frames,
    });
    let pixels = json!({"min_pixels": null, "max_pixels": null});
    let masks = json!({"mask_size": null, "mask_pad_size": null});
    let clip = [&shorter(224), &crop(224), &openai, &rgb];
    let detector = [&detr, &annotations, &bilinear, &imagenet];
    let tips = [&square(448), &bilinear, &rgb, &json!({"do_normalize": false})];
    vec![
        class("Beit", Beit, "beit data2vec-vision", &[&square(224), &labels, &json!({"crop_size": 224})]),
        class("Bit", Plain, "bit dinov2 focalnet hiera pixio", &clip),
        class("Blip", Plain, "blip blip-2 instructblip", &[&square(384), &openai, &rgb]),
        class("Chameleon", Plain, "chameleon", &[&shorter(512), &crop(512), &rgb, &json!({
            "image_mean": [1, 1, 1], "image_std": [1, 1, 1], "resample": 1, "rescale_factor": 0.0078,
        })]),
        class("ChineseCLIP", Plain, "chinese_clip", &clip),
        class("CHMv2", Dpt, "chmv2", &[&square(384), &labels, &json!({
            "do_resize": false, "keep_aspect_ratio": true, "ensure_multiple_of": 16, "do_pad": true, "size_divisor": 16,
            "image_mean": [0.42, 0.411, 0.296], "image_std": [0.213, 0.156, 0.143],
        })]),
        class("CLIP", Plain, "clip aimv2 altclip florence2 git groupvit kosmos-2 metaclip_2 mlcd vipllava xclip",
            &[&clip[..], &[&json!({"use_square_size": null})]].concat()),
        class("CohereCompass", Qwen, "cohere_compass", &[&qwen(1003520, 2), &pixels, &openai, &rgb]),
        class("ConditionalDetr", Detr, "conditional_detr", &detector),
        class("ConvNext", ConvNext, "convnext convnextv2 cvt regnet resnet",
            &[&shorter(384), &json!({"crop_pct": 0.875})]),
        class("DeformableDetr", Detr, "deformable_detr lw_detr", &detector),
        class("DeiT", Plain, "deit", &[&square(256), &crop(224)]),
        class("Detr", Detr, "detr omdet-turbo table-transformer", &detector),
        class("DINOv3ViT", Dinov3, "dinov3_vit", &[&square(224), &bilinear, &imagenet]),
        class("DPT", Dpt, "dpt depth_anything", &[&square(384), &dpt, &labels]),
        class("Ernie4_5_VLMoe", Qwen, "ernie4_5_vl_moe", &[&qwen(4842768, 1), &openai, &rgb]),
        class("GroundingDino", Detr, "grounding-dino mm-grounding-dino", &detector),
        class("Levit", Levit, "levit", &[&shorter(224), &crop(224), &imagenet]),
        class("MiniMaxM3VL", Qwen, "minimax_m3_vl", &[&qwen(451584, 2), &pixels, &openai, &rgb]),
        class("MobileNetV1", Plain, "mobilenet_v1", &[&shorter(256), &crop(224), &bilinear]),
        class("MobileNetV2", Beit, "mobilenet_v2", &[&shorter(256), &crop(224), &bilinear, &labels]),
        class("OwlViT", Plain, "owlvit", &[&square(768), &openai, &rgb, &json!({"crop_size": 768, "rescale": null})]),
        class("PI0", Plain, "pi0 pi05", &[&rgb, &json!({
            "size": {"max_height": 224, "max_width": 224}, "default_to_square": false, "do_pad": true, "pad_size": 224,
        })]),
        class("PoolFormer", PoolFormer, "poolformer",
            &[&shorter(224), &crop(224), &imagenet, &json!({"crop_pct": 0.9})]),
        class("PPChart2Table", Plain, "pp_chart2table", &[&square(1024), &openai]),
        class("Pvt", Plain, "pvt pvt_v2", &[&square(224), &imagenet]),
        class("Qwen2VL", Qwen, "qwen2_vl colqwen2 qwen2_5_omni qwen2_5_vl qwen3_5 qwen3_5_moe qwen3_omni_moe qwen3_vl",
            &[&qwen(1003520, 2), &pixels, &openai, &rgb]),
        class("RfDetr", RfDetr, "rf_detr", &detector),
        class("RTDetr", Detr, "rt_detr deimv2",
            &[&square(640), &annotations, &bilinear, &imagenet, &json!({"do_normalize": false})]),
        class("Sam", Sam, "sam sam_hq", &[&bilinear, &imagenet, &rgb, &masks, &json!({
            "size": {"longest_edge": 1024}, "do_pad": true, "pad_size": 1024,
        })]),
        class("Sam2", Sam2, "sam2 edgetam sam2_video", &[&square(1024), &bilinear, &imagenet, &rgb, &masks]),
        class("Sam3", Sam2, "sam3 sam3_tracker sam3_video", &[&square(1008), &bilinear, &rgb, &masks]),
        class("Segformer", Segformer, "segformer upernet", &[&square(512), &bilinear, &imagenet, &labels]),
        class("Siglip", Plain, "siglip colpali gemma3n paligemma",
            &[&square(224), &rgb, &json!({"default_to_square": false})]),
        class("Siglip2", NaFlex, "siglip2", &[&bilinear, &json!({"patch_size": 16, "max_num_patches": 256})]),
        class("Tipsv2", Plain, "tipsv2", &tips),
        class("Tipsv2Dpt", Plain, "tipsv2_dpt", &tips),
        class("ViT", Plain, "vit clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr vit_mae vit_msn",
            &[&square(224), &bilinear]),
    ]
}

//! The page. It has no script and loads nothing, and every name and value in it is escaped.

use super::draws::step_and_draws;
use super::panels::{Panel, Shot, Strip};
use crate::pipeline::Pipeline;
use base64::Engine;
use serde_json::Value as Json;

const STYLE: &str = "body{font:14px system-ui,sans-serif;margin:1.5em;color:#1a1a1a;background:#fff}\
h2{font-size:1.05em;border-top:1px solid #ccc;padding-top:.8em;overflow-wrap:anywhere}h3{font-size:1em;margin:.2em 0}\
.shots,.panels{display:flex;flex-wrap:wrap}.shots{gap:.6em 1.4em;margin-bottom:.8em}.panels{gap:.4em}\
figure{margin:0}figcaption,ul{color:#555;font-size:12px}pre{background:#f4f5f7;padding:1em;overflow:auto}\
ul{list-style:none;padding:0;margin:.3em 0;width:0;min-width:100%;overflow-wrap:anywhere}";

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn figure(Panel { picture, caption, labels }: &Panel) -> String {
    let data = base64::engine::general_purpose::STANDARD.encode(picture.png());
    let caption = escaped(caption);
    let labels = escaped(labels);
    format!(
        "<figure><img alt=\"{caption}\" src=\"data:image/png;base64,{data}\"><figcaption>{caption}<br>{labels}</figcaption></figure>"
    )
}

/// The first `earlier` draws belong to steps that are shown elsewhere.
fn shot(shot: &Shot, earlier: usize) -> String {
    let line = |entry: &Json| {
        let [step, draws] = step_and_draws(entry).map(|text| escaped(&text));
        format!("<li><b>{step}</b> {draws}</li>")
    };
    let figures: String = shot.panels.iter().map(figure).collect();
    let lines: String = shot.trace.iter().skip(earlier).map(line).collect();
    format!(
        "<div class=\"shot\"><h3>{}</h3><div class=\"panels\">{figures}</div><ul>{lines}</ul></div>\n",
        escaped(&shot.title)
    )
}

pub fn write(pipeline: &Pipeline, title: &str, epoch: u64, draws: &[Strip], steps: &[Strip]) -> String {
    let section = |(i, (draws, steps)): (usize, (&Strip, &Strip))| {
        let earlier = [0].into_iter().chain(steps.shots.iter().map(|shot| shot.trace.len()));
        let stages: String = steps.shots.iter().zip(earlier).map(|(one, earlier)| shot(one, earlier)).collect();
        let results: String = draws.shots.iter().map(|one| shot(one, 0)).collect();
        let open = if i == 0 { " open" } else { "" };
        let stages = format!(
            "<details{open}><summary>Epoch {epoch}, step by step</summary><div class=\"shots\">{stages}</div></details>"
        );
        format!("<section><h2>{}</h2><div class=\"shots\">{results}</div>{stages}</section>\n", escaped(&draws.source))
    };
    let sections: String = draws.iter().zip(steps).enumerate().map(section).collect();
    let [title, graph, config] = [title, &pipeline.explain(), &pipeline.to_yaml_without_secrets()].map(escaped);
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n\
         <title>{title}</title><style>{STYLE}</style></head>\n<body><h1>{title}</h1>\n{sections}\
         <h2>The typed graph</h2><pre id=\"graph\">{graph}</pre>\n\
         <details><summary>The resolved config</summary><pre id=\"config\">{config}</pre></details></body></html>\n"
    )
}

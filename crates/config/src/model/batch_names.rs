//! The names in a batch: each stands for one array.

use crate::data::Data;
use crate::graph::{Graph, OutputSpec, Problem};

/// A name in the batch, what it holds, and the key of `outputs` that chose it.
struct Claim<'a> {
    name: String,
    holder: String,
    key: Option<[&'a str; 2]>,
}

fn claims(spec: &OutputSpec) -> Vec<Claim<'_>> {
    let field = spec.name.as_str();
    let renaming = spec.renamed.as_ref().map(|_| [field, "name"]);
    let own = Claim { name: spec.batch_name().to_string(), holder: format!("the field `{field}`"), key: renaming };
    let beside = |what: &str, name: String, key| Claim { name, holder: format!("the {what} of `{field}`"), key };
    let count = spec.field.kind.is_annotation().then(|| beside("count", spec.count_name(), renaming));
    let extras = spec.extras.iter().map(|(extra, name)| {
        let is_chosen = *name != format!("{} {}", spec.batch_name(), extra.word());
        beside(extra.word(), name.clone(), if is_chosen { Some([field, "extras"]) } else { renaming })
    });
    [own].into_iter().chain(count).chain(extras).collect()
}

pub fn check(graph: &Graph, data: &Data) -> Vec<Problem> {
    let fixed = |name: &str, holder: &str| Claim { name: name.to_string(), holder: holder.to_string(), key: None };
    let mut taken = vec![fixed("index", "the samples' positions")];
    taken.extend(
        data.metadata.iter().flatten().flat_map(|item| item.fields()).map(|name| fixed(name, "what `metadata` adds")),
    );
    let mut problems = Vec::new();
    for claim in graph.outputs.iter().flat_map(claims) {
        if let Some(earlier) = taken.iter().find(|earlier| earlier.name == claim.name) {
            let message = format!("the batch has `{}` twice: {} and {}", claim.name, earlier.holder, claim.holder);
            problems.push(match claim.key.or(earlier.key) {
                Some([field, key]) => Problem::new(message, "choose another name").at(key).at(field).at("outputs"),
                None => Problem::new(message, "rename yours, in `inputs` or with `name` in `outputs`").at("inputs"),
            });
        }
        taken.push(claim);
    }
    problems
}

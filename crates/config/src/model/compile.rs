//! From a config to its typed graph.

use super::field_checks::input_types;
use super::{Config, Input, Output, batch_names};
use crate::data::Exif;
use crate::graph::{Graph, KeyPath, Node, Problem, Types};
use crate::ops::compile::{Compiler, Scope, unknown_field};
use crate::ops::{Op, Step};
use std::mem::discriminant;

fn mentions(step: &Step, name: &String) -> bool {
    let named = step.options.fields.iter().any(|fields| fields.as_slice().contains(name));
    let inside = match &step.op {
        Op::Views(views) => views.from.as_slice().contains(name),
        _ => step.children().any(|child| mentions(child, name)),
    };
    step.options.enabled && (named || inside)
}

fn add_view_sources(step: &Step, sources: &mut Vec<String>) {
    match &step.op {
        _ if !step.options.enabled => {}
        Op::Views(views) => {
            sources.extend(views.from.as_slice().iter().filter(|name| !views.into.as_slice().contains(name)).cloned())
        }
        _ => step.children().for_each(|child| add_view_sources(child, sources)),
    }
}

/// Type-checks `config` and fills in its defaults. `broken` are the steps that did not parse.
pub fn compile(config: &mut Config, broken: Vec<KeyPath>) -> (Graph, Vec<Problem>) {
    compile_with(config, &mut Compiler::new(broken))
}

pub fn compile_with(config: &mut Config, compiler: &mut Compiler) -> (Graph, Vec<Problem>) {
    config.inputs.values_mut().for_each(Input::fill_defaults);
    let mut declared = config.inputs.clone();
    config.data.declare_fields(&mut declared);
    let (mut inputs, mut problems) = input_types(&declared);
    problems.extend(config.data.check(&mut inputs));

    let short_form = config.cropping.clone().map(Step::from);
    let paths = (0..).zip(&config.steps).map(|(i, step)| (step, KeyPath::of(&["steps"]).index(i).name(step.op.name())));
    let steps: Vec<(&Step, KeyPath)> = short_form.iter().map(|step| (step, KeyPath::default())).chain(paths).collect();
    let mut types = inputs.clone();
    let mut nodes = Vec::new();
    let mut sources = Vec::new();
    for (i, (step, path)) in steps.iter().enumerate() {
        nodes.extend(compiler.step(step, path.clone(), Scope::default(), &mut types));
        // A source of views that nobody needs again must not stand in the way of later steps.
        add_view_sources(step, &mut sources);
        let needed = |name: &String| {
            config.keep.iter().any(|keep| keep.contains(name))
                || steps[i + 1..].iter().any(|(step, _)| mentions(step, name))
        };
        types.retain(|name, _| !sources.contains(name) || needed(name));
    }
    let at_points = |node: &Node| {
        let fields = node.types_after.values().filter(|field| field.kind.is_at_points());
        fields.map(|field| field.rows().saturating_mul(4 * field.channels)).fold(0, usize::saturating_add)
    };
    let bytes_at_points = nodes.iter().map(at_points).max().unwrap_or(0);
    let label_is_optional = config.data.labels.is_some();
    let doubts_exif = config.data.exif == Exif::Auto;
    let mut graph = Graph { inputs, label_is_optional, doubts_exif, nodes, outputs: Vec::new(), bytes_at_points };
    output_specs(config, &types, &mut graph, compiler);
    problems.extend(batch_names::check(&graph, &config.data));
    problems.extend(config.data.check_sampling(&graph));
    problems.append(&mut compiler.problems);
    (graph, problems)
}

fn output_specs(config: &Config, types: &Types, graph: &mut Graph, compiler: &mut Compiler) {
    let kept: Vec<&String> = config.keep.as_ref().map_or_else(|| types.keys().collect(), |keep| keep.iter().collect());
    for (i, &name) in kept.iter().enumerate().filter(|(i, name)| !kept[..*i].contains(name)) {
        let Some(field) = types.get(name) else {
            compiler.report(unknown_field(name, types).under(&KeyPath::of(&["keep"]).index(i)));
            continue;
        };
        let output = config.outputs.get(name).cloned().unwrap_or_default();
        let checks = [
            Output::check_name,
            Output::check_dtype,
            Output::check_nodata,
            Output::check_layout,
            Output::check_padding,
            Output::check_patches,
            Output::check_fit,
            Output::check_extras,
            Output::check_volume,
        ];
        let outcomes = checks.into_iter().map(|check| check(&output, name, field));
        for problem in outcomes.chain([output.check_matrix(name, field, graph)]).filter_map(Result::err) {
            compiler.report(problem.at(name).at("outputs"));
        }
        for problem in
            [output.check_size(name, field), output.check_stacking(name, field)].into_iter().filter_map(Result::err)
        {
            let has_that_size = |node: &&Node| {
                node.types_after.get(name).is_some_and(|its| {
                    discriminant(&its.extent) == discriminant(&field.extent) && its.size() == field.size()
                })
            };
            let cause = graph.nodes.iter().rev().take_while(has_that_size).last();
            compiler.report(problem.under(&cause.map(|node| node.path.clone()).unwrap_or_default()));
        }
        graph.outputs.push(output.spec(name, field));
    }
    for name in config.outputs.keys().filter(|name| !kept.contains(name)) {
        let message = format!("formatting `{name}` has no effect, as `keep` leaves it out");
        let problem = match types.contains_key(name) {
            true => Problem::new(message, "remove this, or keep the field").warning(),
            false => unknown_field(name, types),
        };
        compiler.report(problem.at(name).at("outputs"));
    }
}

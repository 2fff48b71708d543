//! Each file in `tests/diagnostics` has its messages in a snapshot beside it.

use augspec::Pipeline;

#[test]
fn messages_match_their_snapshots() {
    for path in crate::files_in("tests/diagnostics", "yaml") {
        let diagnostics =
            Pipeline::from_path(&path).map_or_else(|error| error.diagnostics, |pipeline| pipeline.warnings().to_vec());
        assert!(!diagnostics.is_empty(), "{} is clean", path.display());
        let text = diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n");
        insta::with_settings!({snapshot_path => "../diagnostics", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), text);
        });
    }
}

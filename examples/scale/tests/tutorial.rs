//! The tutorial's blocks are whole files of this project and of `tiles`, which compiles them.

#[test]
fn the_tutorial_shows_this_projects_files_and_no_other_rust() {
    let tutorial = include_str!("../../../docs/kernels.md");
    let rust = [
        include_str!("../build.rs"),
        include_str!("../src/lib.rs"),
        include_str!("../benches/scale.rs"),
        include_str!("../../tiles/src/lib.rs"),
    ];
    let blocks = tutorial.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(blocks.collect::<Vec<_>>(), rust);
    assert!(tutorial.contains(include_str!("../src/scale.cpp")));
}

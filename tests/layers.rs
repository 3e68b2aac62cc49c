//! Keeps the source the right way up: each layer uses only those below it, and no files import each
//! other. docs/maintainers/architecture.md describes the layers.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};
use syn::{Item, UseTree, visit::Visit};

/// The layers of the library from the lowest up. Those on one line may not use each other.
const LIBRARY: &[&[&str]] = &[
    &["base"],
    &["backend"],
    &["observer"],
    &["cuda", "host", "sycl"],
    &["timing"],
    &["measure"],
    &["profile/model"],
    &["profile/compare", "profile/export"],
    &["profile/record"],
    &["gemm"],
    &["workload"],
];
const COMMAND: &[&[&str]] = &[
    &["args", "status", "text"],
    &["build"],
    &["inspect"],
    &["output"],
    &["worker"],
    &["program"],
    &["commands"],
];

/// The path of a module or an item from the crate's root, such as `["measure", "bench", "Bench"]`.
type ModulePath = Vec<String>;

/// What one file names, outside its tests.
#[derive(Default)]
struct Names {
    /// The path behind each name that a `use` binds.
    bound: BTreeMap<String, ModulePath>,
    paths: Vec<ModulePath>,
    children: Vec<String>,
}

impl Names {
    fn add_use(&mut self, mut path: ModulePath, tree: &UseTree) {
        let (item, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
        };
        path.extend((item != "self").then(|| item.to_string()));
        let name = if name == "self" { path[path.len() - 1].clone() } else { name.to_string() };
        self.bound.insert(name, path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Names {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.ident == "tests" || module.ident == "scripted" => {}
            Item::Mod(module) if module.content.is_none() => {
                self.children.push(module.ident.to_string())
            }
            // In a module within the file, the first `super` leads only to the file itself.
            Item::Mod(module) => {
                let before = self.paths.len();
                syn::visit::visit_item_mod(self, module);
                let outward = self.paths[before..].iter_mut().filter(|path| path[0] == "super");
                outward.for_each(|path| path[0] = "self".into());
            }
            Item::Use(import) => self.add_use(Vec::new(), &import.tree),
            _ => syn::visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }
}

/// The files of one crate, by the paths of their modules.
struct Crate(BTreeMap<ModulePath, Names>);

impl Crate {
    fn read(root: &Path) -> Self {
        let (mut modules, mut unread) =
            (BTreeMap::new(), vec![(ModulePath::new(), root.to_owned())]);
        while let Some((module, file)) = unread.pop() {
            let mut names = Names::default();
            names.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
            for child in &names.children {
                let child = [&module[..], std::slice::from_ref(child)].concat();
                let path = root.with_file_name(child.join("/"));
                let file = path.with_extension("rs");
                unread.push((child, if file.exists() { file } else { path.join("mod.rs") }));
            }
            modules.insert(module, names);
        }
        Self(modules)
    }

    /// Follows a path, through any re-exports, to the module that defines what it names. A path
    /// into another crate gives `None`.
    fn definer(&self, from: &[String], path: &[String]) -> Option<ModulePath> {
        let mut module = from.to_vec();
        for (index, step) in path.iter().enumerate() {
            let names = &self.0[&module];
            match step.as_str() {
                "crate" => module.clear(),
                "self" => {}
                "super" => drop(module.pop()),
                _ if names.children.contains(step) => module.push(step.clone()),
                _ => match names.bound.get(step).filter(|bound| bound[0] != *step) {
                    Some(bound) => {
                        return self.definer(&module, &[bound, &path[index + 1..]].concat());
                    }
                    None => return (index > 0).then_some(module),
                },
            }
        }
        Some(module)
    }

    /// For each file, the others that it uses. The root only gathers them, and is left out.
    fn imports(&self) -> BTreeMap<String, BTreeSet<String>> {
        let imports = |(module, names): (&ModulePath, &Names)| {
            let used = names.paths.iter().filter_map(|path| self.definer(module, path));
            let used = used.filter(|used| used != module && !used.is_empty());
            (module.join("/"), used.map(|used| used.join("/")).collect())
        };
        self.0.iter().filter(|(module, _)| !module.is_empty()).map(imports).collect()
    }

    /// Describes each import that runs upward or sideways, and each file that is in a circle.
    fn faults(&self, layers: &[&[&'static str]]) -> Vec<String> {
        let place = |file: &str| {
            let mut parts = layers
                .iter()
                .enumerate()
                .flat_map(|(height, parts)| parts.iter().map(move |part| (height, *part)));
            // A file that gathers several layers, as `profile` does, stands with the highest.
            let holds = |(_, part): &(usize, &str)| {
                Path::new(file).starts_with(part) || Path::new(part).starts_with(file)
            };
            parts.rfind(holds).unwrap_or_else(|| panic!("{file} is in no layer"))
        };
        let (imports, mut faults) = (self.imports(), Vec::new());
        for (file, used) in &imports {
            let upward = used
                .iter()
                .filter(|used| place(used) != place(file) && place(used).0 >= place(file).0);
            faults.extend(upward.map(|used| format!("{file} uses {used}, which is not below it")));
            let (mut reached, mut unvisited) = (BTreeSet::new(), Vec::from_iter(used));
            while let Some(next) = unvisited.pop() {
                unvisited.extend(imports[next].iter().filter(|further| reached.insert(*further)));
            }
            faults.extend(
                reached.contains(file).then(|| format!("{file} is in a circle of imports")),
            );
        }
        faults
    }
}

#[test]
fn the_library_and_the_command_import_only_downward_and_in_no_circle() {
    for (root, layers) in [("src/lib.rs", LIBRARY), ("src/bin/sycl-clock/main.rs", COMMAND)] {
        let source = Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root));
        assert!(source.imports().values().flatten().count() > 50, "{root} was not read");
        assert_eq!(source.faults(layers), [""; 0]);
    }
}

#[test]
fn an_upward_import_and_a_circle_are_found_through_re_exports_and_inline_paths() {
    let faults = |low: &str| {
        let folder = tempfile::tempdir().unwrap();
        let root = "mod low; mod high; pub use high::Top as Renamed;";
        for (file, text) in
            [("lib.rs", root), ("low.rs", low), ("high.rs", "use crate::low::f; pub struct Top;")]
        {
            fs::write(folder.path().join(file), text).unwrap();
        }
        Crate::read(&folder.path().join("lib.rs")).faults(&[&["low"], &["high"]])
    };
    assert_eq!(faults("use std::fs; pub fn f() {} mod tests { use crate::Renamed; }"), [""; 0]);
    for low in ["use crate::{Renamed};", "pub fn f(_: super::high::Top) {}"] {
        let expected = [
            "high is in a circle of imports",
            "low uses high, which is not below it",
            "low is in a circle of imports",
        ];
        assert_eq!(faults(low), expected);
    }
}

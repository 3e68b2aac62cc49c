//! The tree of regions and kernels, in which each lies under the region that it ran in.

use super::{row::Row, times::Kind};
use std::collections::BTreeMap;

/// The deepest that regions nest. The limit bounds the paths that a recursive program makes, and
/// the recursion that lists the tree.
pub const MOST_DEPTH: usize = 64;
/// The parent of whatever is in no region.
pub const ROOT: usize = 0;

#[derive(Clone)]
pub struct Node {
    pub row: Row,
    /// The number of steps from the root to this node, which for the root itself is 0.
    pub depth: usize,
    /// The indices of the children by name. One name can have a child of each kind.
    children: BTreeMap<String, Vec<usize>>,
}

#[derive(Clone)]
pub struct Tree {
    pub nodes: Vec<Node>,
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![Node::new("", Kind::Region, 0)] }
    }
}

impl Node {
    fn new(name: &str, kind: Kind, depth: usize) -> Self {
        Self { row: Row::new(name.into(), kind), depth, children: BTreeMap::new() }
    }
}

impl Tree {
    pub fn find(&self, parent: usize, name: &str, kind: Kind) -> Option<usize> {
        let named = self.nodes[parent].children.get(name)?;
        named.iter().copied().find(|&node| self.nodes[node].row.kind == kind)
    }

    pub fn find_or_add(&mut self, parent: usize, name: &str, kind: Kind) -> usize {
        self.find(parent, name, kind).unwrap_or_else(|| {
            let node = self.nodes.len();
            self.nodes.push(Node::new(name, kind, self.nodes[parent].depth + 1));
            self.nodes[parent].children.entry(name.to_owned()).or_default().push(node);
            node
        })
    }

    /// Adds rows in which each follows its parent.
    pub fn add<'a>(&mut self, rows: impl IntoIterator<Item = &'a Row>) {
        let mut path = Vec::new();
        for row in rows {
            path.truncate(row.depth);
            let node = self.find_or_add(path.last().copied().unwrap_or(ROOT), &row.name, row.kind);
            self.nodes[node].row.merge(row);
            path.push(node);
        }
    }

    /// Lists the tree. Each row follows its parent, and the longest of siblings comes first.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        self.list(ROOT, 0, &mut rows);
        rows
    }

    fn list(&self, parent: usize, depth: usize, rows: &mut Vec<Row>) {
        let mut children: Vec<_> = self.nodes[parent].children.values().flatten().collect();
        let total = |node: usize| self.nodes[node].row.times.total_seconds;
        children.sort_by(|&&a, &&b| total(b).total_cmp(&total(a)));
        for &child in children {
            let (mut row, place) = (self.nodes[child].row.clone(), rows.len());
            let is_used = row.times.calls > 0 || row.times.total_seconds > 0.0;
            row.set_quantiles();
            rows.push(Row { depth, ..row });
            self.list(child, depth + 1, rows);
            if !is_used && rows.len() == place + 1 {
                rows.pop();
            }
        }
    }
}

/// One row for each name and kind, the longest first. A region within one of its own name is
/// already in that one's time, and is left out.
pub fn flatten<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Row> {
    let (mut flat, mut path) = (Tree::default(), Vec::new());
    for row in rows {
        let node = flat.find_or_add(ROOT, &row.name, row.kind);
        path.truncate(row.depth);
        if !path.contains(&node) {
            flat.nodes[node].row.merge(row);
        }
        path.push(node);
    }
    flat.rows()
}

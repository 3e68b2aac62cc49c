//! Shortens the names of C++ kernels until they are readable, and no further than keeps them apart.

use super::Cell;
use itertools::Itertools;
use regex::Regex;
use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};
use sycl_clock::profile::Row;

/// A name is shortened to this many characters if it can be, which leaves a table room for figures.
const WANTED_LENGTH: usize = 48;
/// To tell it from another, a name may grow to this length. Past it, a word of each is added.
const MOST_LENGTH: usize = 72;
/// Template arguments nested deeper than this never make a name more readable.
const MOST_DEPTH: usize = 4;

/// A word that tells two names apart is cut to this length.
const MOST_HINT: usize = 40;

/// The name of each row, with its short form if it is a C++ type.
pub struct ShortNames(HashMap<String, Option<String>>);

impl ShortNames {
    pub fn of(rows: &[Row]) -> Self {
        Self::of_names(rows.iter().map(|row| (&*row.name, row.details.demangled)))
    }

    /// Each name comes with whether it is that of a C++ type.
    pub fn of_names<'a>(names: impl Iterator<Item = (&'a str, bool)> + Clone) -> Self {
        let short = shorten(names.clone().filter(|name| name.1).map(|name| name.0));
        Self(names.map(|(name, _)| (name.into(), short.get(name).cloned())).collect())
    }

    /// Tells whether a filter may choose a name, while the others are not known. Among those it can
    /// get a longer form, or a word that tells it apart.
    pub fn may_choose(name: &str, is_type: bool, filter: &Regex) -> bool {
        let text = filter.as_str();
        let (printed, hint) =
            text.strip_suffix(')').and_then(|it| it.rsplit_once(" (")).unwrap_or((text, ""));
        let has_form =
            || (0..=MOST_DEPTH).any(|depth| cut(&form(&unwrapped(name), depth)) == printed);
        !Self::choose(&[Self::of_names([(name, is_type)].into_iter())], filter).is_empty()
            || (is_type && (hint.starts_with("no. ") || name.contains(hint)) && has_form())
    }

    fn short(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_deref()
    }

    pub fn get(&self, name: &str) -> String {
        self.short(name).unwrap_or(name).to_owned()
    }

    pub fn cell(&self, name: &str) -> Cell {
        self.short(name).map_or(Cell::text(name), |short| Cell::Short(short.into(), name.into()))
    }

    /// Gives the whole names that a filter chooses. If it is a name as a table prints it, it chooses
    /// that row alone. Otherwise it can match the whole name, that as `c++filt` spells it, or the
    /// short one.
    pub fn choose(all: &[Self], filter: &Regex) -> HashSet<String> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\((?:(u)nsigned )?(?:(l)ong|int)(?: (l)ong)?\)(-?\d+)")
                .expect("it is valid")
        });
        let with = |test: &dyn Fn(&str) -> bool| -> HashSet<_> {
            let names = all.iter().flat_map(|names| &names.0);
            let chosen =
                names.filter(|(name, short)| test(name) || short.as_deref().is_some_and(test));
            chosen.map(|(name, _)| name.clone()).collect()
        };
        Some(with(&|name| name == filter.as_str()))
            .filter(|named| !named.is_empty())
            .unwrap_or_else(|| {
                with(&|name| {
                    filter.is_match(name) || filter.is_match(&NUMBER.replace_all(name, "$4$1$2$3"))
                })
            })
    }
}

/// Maps each name to its short form. Different names get different forms.
pub fn shorten<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<String, String> {
    // Each name has its forms from the shortest up, and starts with the longest that is short.
    let forms = |name: &'a str| {
        let plain = unwrapped(name);
        let mut forms = (0..=MOST_DEPTH).map(|depth| form(&plain, depth)).dedup().collect_vec();
        let fitting =
            |most| forms.iter().filter(|form| form.chars().count() <= most).count().max(1);
        let (first, last) = (fitting(WANTED_LENGTH) - 1, fitting(MOST_LENGTH));
        (name, forms.drain(first..last).collect_vec())
    };
    let mut all = names.sorted().dedup().map(forms).collect_vec();
    for _ in 0..MOST_DEPTH {
        let uses = all.iter().map(|(_, forms)| forms[0].clone()).counts();
        let clashing = all.iter_mut().filter(|(_, forms)| forms.len() > 1 && uses[&forms[0]] > 1);
        clashing.for_each(|(_, forms)| drop(forms.remove(0)));
    }
    let groups = all.into_iter().map(|(name, forms)| (cut(&forms[0]), name)).into_group_map();
    groups.into_iter().flat_map(|(short, names)| tell_apart(&short, names)).collect()
}

/// Adds to a short form that several names share the first word that only one of them has. A name
/// that has no such word gets a number.
fn tell_apart(short: &str, names: Vec<&str>) -> Vec<(String, String)> {
    fn words(name: &str) -> impl Iterator<Item = &str> {
        name.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|it| !it.is_empty())
    }
    if let [name] = names[..] {
        return vec![(name.into(), short.into())];
    }
    let uses = names.iter().flat_map(|name| words(name).unique()).counts();
    let is_hint = |word: &&str| uses[word] == 1 && word.len() <= MOST_HINT;
    let with_hint = |(number, name): (usize, &&str)| {
        let hint = words(name)
            .filter(is_hint)
            .min_by_key(|word| word.starts_with(char::is_numeric))
            .map_or(format!("no. {number}"), String::from);
        (name.to_string(), format!("{short} ({hint})"))
    };
    (1..).zip(&names).map(with_hint).collect()
}

/// Leaves out the namespaces of libraries, and the type in which oneDPL spells a kernel's symbol.
fn unwrapped(name: &str) -> String {
    static NAMESPACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(oneapi::dpl::(\w+::)*|Kokkos::Impl::)").expect("it is valid")
    });
    let name = NAMESPACE.replace_all(name, "");
    let inner = name.strip_prefix("__composite<").and_then(|rest| rest.split_once(", (char)"));
    inner.map_or(&*name, |(kernel, _)| kernel).replace(", >", ">")
}

/// Leaves out the result and the parameters of functions, SYCL's namespaces, and template arguments
/// that are nested more than `depth` deep.
fn form(name: &str, depth: usize) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\bsycl::_V1::(detail::)?|::operator( const)?\b|\bstd::(__\w+::)?|[{}]| const\b|^::|(?<keep>[<, ])::")
            .expect("it is valid")
    });
    let (mut kept, mut parentheses, mut brackets) = (String::new(), 0_usize, 0_usize);
    for (at, letter) in name.char_indices() {
        parentheses += usize::from(letter == '(');
        // A space that is outside all brackets follows a result's type, unless `const` follows it.
        if (letter, parentheses, brackets) == (' ', 0, 0)
            && !name[..at].ends_with([')', '}'])
            && !kept.ends_with("operator")
        {
            kept.clear();
            continue;
        }
        if parentheses == 0 {
            brackets = brackets.saturating_sub(usize::from(letter == '>'));
            if brackets <= depth {
                kept.push(letter);
                kept.extend((letter == '<' && brackets == depth).then_some('…'));
            }
            brackets += usize::from(letter == '<');
        }
        parentheses = parentheses.saturating_sub(usize::from(letter == ')'));
    }
    NOISE
        .replace_all(&kept, "$keep")
        .replace(" >", ">")
        .replace("<…><…>", "<…>")
        .replace("::::", "::")
}

/// Keeps the end of a name that is still too long, since the innermost scope says the most.
fn cut(name: &str) -> String {
    match name.char_indices().nth_back(MOST_LENGTH - 1) {
        Some((at, _)) if at > 0 => format!("…{}", &name[at..]),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short<const N: usize>(names: [&str; N]) -> [String; N] {
        let forms = shorten(names.into_iter());
        names.map(|name| forms[name].clone())
    }

    #[test]
    fn a_lambda_keeps_its_function_and_its_number() {
        let name = "SYCLStream<double>::copy()::{lambda(sycl::_V1::handler&)#1}::operator()\
                    (sycl::_V1::handler&) const::{lambda(sycl::_V1::id<1>)#2}";
        assert_eq!(short([name]), ["SYCLStream<double>::copy::lambda#1::lambda#2"]);
        let name = "(anonymous namespace)::spin<(unsigned long)2000, (anonymous namespace)::tag>";
        assert_eq!(short([name]), ["spin<2000, tag>"]);
    }

    #[test]
    fn arguments_are_kept_where_they_tell_two_names_apart() {
        let name = |inner: &str| {
            format!("library::detail::reduce_kernel<functor<{inner}>, policy<one, two>>")
        };
        assert_eq!(short([&name("float")]), ["library::detail::reduce_kernel<…>"]);
        let [a, b] = short([&name("float"), &name("double")]);
        assert!(a.contains("<float>") && b.contains("<double>"), "{a} {b}");
    }

    #[test]
    fn names_that_differ_only_far_inside_or_in_parameters_gain_the_word_that_differs() {
        assert_eq!(short(["f(int)::k", "f(float)::k"]), ["f::k (int)", "f::k (float)"]);
        assert_eq!(short(["f(a, b)::k", "f(b, a)::k"]), ["f::k (no. 1)", "f::k (no. 2)"]);
        let nested = |word: &str| "wrap<".repeat(50) + word + &*" >".repeat(50);
        let [a, b] = short([&nested("alpha"), &nested("beta")]);
        assert!(a.ends_with("(alpha)") && b.ends_with("(beta)") && a.len() < 60, "{a} {b}");
        let long = |letter: &str| letter.to_owned() + &*"n::".repeat(100);
        let [a, b] = short([&long("a"), &long("b")]);
        assert!(a != b && a.chars().count() < MOST_LENGTH + 8, "{a} {b}");
    }

    #[test]
    fn a_kernel_of_onedpl_keeps_what_it_does() {
        let dpl = "oneapi::dpl::__par_backend_hetero::";
        let sort = |step: &str| {
            format!(
                "{dpl}__internal::__composite<{dpl}__radix_sort_{step}_kernel<(unsigned int)4, true, >, (char)95, (char)90>"
            )
        };
        let scan = format!(
            "{dpl}__future<sycl::_V1::event, int> {dpl}__scan_submitter<{dpl}__tag<int>, std::plus<int> >::operator()\
             <long>(sycl::_V1::queue&) const::{{lambda(sycl::_V1::handler&)#1}}"
        );
        assert_eq!(
            short([&sort("reorder_peer"), &sort("count"), &scan]),
            [
                "__radix_sort_reorder_peer_kernel<4, true>",
                "__radix_sort_count_kernel<4, true>",
                "__scan_submitter<…>::lambda#1"
            ]
        );
    }
}

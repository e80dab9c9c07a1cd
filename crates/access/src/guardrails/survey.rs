//! The parties of an estate, and all pairs of them grouped into blocks. A block is a class of
//! sources and a class of destinations, all of whose pairs have the same access.

use std::collections::{HashMap, HashSet};

/// How many members of one class are tried. One is not enough, as a host cannot call itself.
const TRIED_OF_A_CLASS: usize = 3;

/// A system adds every party that exists, and one for each kind of future party that the policy or a
/// guardrail could tell apart. It then covers every pair with blocks, for all versions at once.
pub struct Survey<Party> {
    pub(super) parties: Vec<Party>,
    existence: Vec<Existence>,
    classes: Vec<Vec<usize>>,
    pub(super) blocks: Vec<Block>,
    narrow_blocks: HashSet<[ClassId; 2]>,
    /// Each party's class as a source of narrow blocks, and as a destination.
    narrow_classes: Vec<[Option<ClassId>; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Existence {
    Present,
    Future,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    /// The source classes of narrow blocks do not overlap unless they are equal. Nor do their
    /// destination classes.
    Narrow,
    /// It applies only to the pairs that are in no narrow block.
    Broad,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub sources: ClassId,
    pub destinations: ClassId,
    breadth: Breadth,
}

impl<Party> Default for Survey<Party> {
    fn default() -> Self {
        Self {
            parties: Vec::new(),
            existence: Vec::new(),
            classes: Vec::new(),
            blocks: Vec::new(),
            narrow_blocks: HashSet::new(),
            narrow_classes: Vec::new(),
        }
    }
}

impl<Party> Survey<Party> {
    /// Parties are numbered from 0, as they are added.
    pub fn add_party(&mut self, party: Party, existence: Existence) {
        self.parties.push(party);
        self.existence.push(existence);
        self.narrow_classes.push([None; 2]);
    }

    /// `members` are the numbers of parties that have been added.
    pub fn add_class(&mut self, mut members: Vec<usize>) -> ClassId {
        members.sort_by_key(|it| (self.existence[*it], *it));
        self.classes.push(members);
        ClassId(self.classes.len() - 1)
    }

    pub fn add_block(&mut self, sources: ClassId, destinations: ClassId, breadth: Breadth) {
        self.blocks.push(Block { sources, destinations, breadth });
        if breadth == Breadth::Broad {
            return;
        }
        self.narrow_blocks.insert([sources, destinations]);
        for (end, class) in [sources, destinations].into_iter().enumerate() {
            let members = &self.classes[class.0];
            if members.first().is_some_and(|it| self.narrow_classes[*it][end].is_none()) {
                for member in members {
                    self.narrow_classes[*member][end] = Some(class);
                }
            }
        }
    }

    /// A class's members, with existing parties before future ones.
    pub(super) fn members(&self, class: ClassId) -> &[usize] {
        &self.classes[class.0]
    }

    pub(super) fn is_future(&self, party: usize) -> bool {
        self.existence[party] == Existence::Future
    }

    /// Whether a pair of the block's members has the block's access.
    pub(super) fn decides(&self, block: &Block, source: usize, destination: usize) -> bool {
        match (block.breadth, self.narrow_classes[source][0], self.narrow_classes[destination][1]) {
            (Breadth::Broad, Some(sources), Some(destinations)) => {
                !self.narrow_blocks.contains(&[sources, destinations])
            }
            _ => true,
        }
    }

    /// The first pair for which `is_wanted` holds. That must treat all members of a narrow class
    /// alike.
    pub(super) fn first_pair(
        &self,
        sources: &[usize],
        destinations: &[usize],
        is_wanted: impl Fn(usize, usize) -> bool,
    ) -> Option<(usize, usize)> {
        let mut tried = HashMap::<_, usize>::new();
        for &destination in destinations {
            let count = tried.entry(self.narrow_classes[destination][1]).or_default();
            *count += 1;
            if *count <= TRIED_OF_A_CLASS
                && let Some(source) = sources.iter().find(|it| is_wanted(**it, destination))
            {
                return Some((*source, destination));
            }
        }
        None
    }
}

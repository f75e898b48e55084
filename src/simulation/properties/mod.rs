//! What must hold of every cluster, tried by changing each fixture and each simulated world at random.

mod corpus;
mod loose_join;
mod mutations;
mod replay;
mod shapes;

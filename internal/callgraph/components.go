package callgraph

// search finds strongly connected components by Tarjan's algorithm. It keeps its path in a slice, since a
// chain of calls can be as long as the module.
type search struct {
	*Graph
	numbers    []int32 // by procedure: its place in the preorder, from 1
	complete   []bool  // by procedure: it has its component
	count      int32
	components int32
	path       []visit
	open       []int32 // the procedures that are numbered and not complete
}

type visit struct {
	proc, edge int32
	lowLink    int32 // the least number that it reaches among the open procedures
	tallest    int32 // of the callees so far
}

func (g *Graph) findComponents() {
	s := search{Graph: g, numbers: make([]int32, len(g.Nodes)), complete: make([]bool, len(g.Nodes))}
	g.BottomUp = make([]int32, 0, len(g.Nodes))
	for root := range int32(len(g.Nodes)) {
		if s.numbers[root] == 0 {
			s.enter(root)
		}
		for len(s.path) > 0 {
			s.step()
		}
	}
}

func (s *search) enter(proc int32) {
	s.count++
	s.numbers[proc] = s.count
	s.open = append(s.open, proc)
	s.path = append(s.path, visit{proc: proc, edge: s.Nodes[proc].firstEdge, lowLink: s.count})
}

// step looks at one edge. It looks at an edge to a new procedure again once that has been left.
func (s *search) step() {
	v := &s.path[len(s.path)-1]
	node := &s.Nodes[v.proc]
	if v.edge == node.endEdge {
		s.leave()
		return
	}
	callee := s.edges[v.edge].To
	if s.numbers[callee] == 0 {
		s.enter(callee)
		return
	}
	if !s.complete[callee] {
		v.lowLink = min(v.lowLink, s.numbers[callee])
		node.Recursive = true
	}
	v.tallest = max(v.tallest, s.Nodes[callee].Height)
	v.edge++
}

func (s *search) leave() {
	v := s.path[len(s.path)-1]
	s.path = s.path[:len(s.path)-1]
	s.Nodes[v.proc].Height = v.tallest + 1
	if v.lowLink < s.numbers[v.proc] {
		caller := &s.path[len(s.path)-1]
		caller.lowLink = min(caller.lowLink, v.lowLink)
		return
	}
	for !s.complete[v.proc] {
		member := s.open[len(s.open)-1]
		s.open = s.open[:len(s.open)-1]
		s.complete[member] = true
		s.Nodes[member].Component = s.components
		s.BottomUp = append(s.BottomUp, member)
	}
	s.components++
}

package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

type chartGroup struct {
	title   string
	timings []timing
}

// The chart's geometry, in pixels.
const (
	chartWidth = 760
	plotLeft   = 150
	plotWidth  = 540
	plotTop    = 76
	rowHeight  = 22
)

// fastest is the speed at the chart's right edge; a greater one is drawn there.
const fastest = 2

var colours = map[string]string{"cmmc": "#0072b2", "ghc": "#cc79a7", "gcc": "#e69f00", "clang": "#009e73", baselineName: "#777"}

// chart draws each kernel's speed as a multiple of the better C compiler's: a bar for cmmc, which
// comes first among the compilers, and a dot for each peer.
func chart(compilers []string, groups []chartGroup) []byte {
	var body bytes.Buffer
	x := func(speed float64) float64 { return plotLeft + plotWidth*min(speed, fastest)/fastest }
	y := plotTop
	row := func(label, weight string, speed func(compiler string) float64) {
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end" font-weight="%s">%s</text>`+"\n",
			plotLeft-8, y+15, weight, html.EscapeString(label))
		for i, compiler := range compilers {
			switch s := speed(compiler); {
			case math.IsNaN(s):
			case i == 0:
				fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>`+"\n",
					plotLeft, y+4, x(s)-plotLeft, colours[compiler])
				fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end" font-weight="%s">%.2f</text>`+"\n",
					chartWidth-16, y+15, weight, s)
			default:
				fmt.Fprintf(&body, `<circle cx="%.1f" cy="%d" r="4.5" fill="%s" stroke="#fff"/>`+"\n", x(s), y+11, colours[compiler])
			}
		}
		y += rowHeight
	}
	for _, group := range groups {
		for _, t := range group.timings {
			row(t.kernel.name(), "normal", func(compiler string) float64 { return t.speed(compiler, bestC) })
		}
		row("all "+group.title, "bold", func(compiler string) float64 { return meanSpeed(group.timings, compiler, bestC) })
		y += rowHeight / 2
	}

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", chartWidth, y+8)
	fmt.Fprintln(&svg, `<rect width="100%" height="100%" fill="#fff"/>`)
	fmt.Fprintln(&svg, `<text x="16" y="24" font-size="14" font-weight="bold">Speed as a multiple of the better of gcc -O2 and clang -O2 (longer is faster)</text>`)
	for i, compiler := range compilers {
		fmt.Fprintf(&svg, `<circle cx="%d" cy="43" r="5" fill="%s"/><text x="%d" y="47">%s</text>`+"\n",
			plotLeft+5+80*i, colours[compiler], plotLeft+15+80*i, compiler)
	}
	for speed := 0.0; speed <= fastest; speed += 0.25 {
		colour := "#ddd"
		if speed == 1 {
			colour = "#555"
		}
		fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="%s"/>`, x(speed), plotTop, y-rowHeight/2, colour)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d" text-anchor="middle">%g</text>`+"\n", x(speed), plotTop-6, speed)
	}
	fmt.Fprintf(&svg, "%s</svg>\n", &body)
	return svg.Bytes()
}

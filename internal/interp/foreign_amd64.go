package interp

const cIntRegs = 6

// hasResultRegister is set if the address for a large result is no ordinary argument.
const hasResultRegister = false

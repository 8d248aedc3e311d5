#ifndef MF_TOOLS_SIGNALS_H
#define MF_TOOLS_SIGNALS_H

/* From here on, a signal that ends the process first removes its unfinished outputs. */
void mf_signals_install(void);

#endif

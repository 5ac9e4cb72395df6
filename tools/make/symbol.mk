# MiniDebugInfo is compressed with xz. libdw loads the library in any case.
EP_LIBS += -llzma

namespace PvsPortal
{
    using System;
    using System.Collections.Generic;

    // Access masks. Backup and restore privilege grant each of them on any file.
    internal enum Purpose : uint
    {
        Inspect = 0x01120080, // attributes and the whole descriptor
        Read = Inspect | 0x1, // a file's contents, or a folder's names
        Traverse = 0x001000A0,
        Adjust = Inspect | 0x000C0100, // set attributes, times and the descriptor
        Write = Adjust | 0x2,
        Delete = Inspect | 0x00010000,
        Flush = 0x00100003,
    }

    // A file or folder, opened with backup privilege. A junction or symbolic link is opened
    // itself, never followed: its target is usually on C:, which here is this server's own disk.
    internal sealed class Entry : Handle
    {
        const uint NoMoreFiles = 0x80000006, NoSuchFile = 0xC000000F, EndOfFile = 0xC0000011;
        const uint ShareAll = 7, OpenExisting = 1, CreateNew = 2, GetReparsePoint = 0x900A8;
        const uint AsFolder = 0x1, Synchronous = 0x20, AsFile = 0x40, ForBackup = 0x4000,
            OpenReparsePoint = 0x200000;
        const int DirectoryInformation = 1, BasicInformation = 4, StandardInformation = 5,
            DispositionInformation = 13, EndOfFileInformation = 20, StreamInformation = 22;

        Entry(IntPtr value) : base(value)
        {
        }

        // `path` is absolute, and belongs to this server: a volume, or a folder of its own.
        public static Entry OpenAbsolute(string path, Purpose purpose)
        {
            string name = @"\??\" + (path.StartsWith(@"\\?\", StringComparison.Ordinal) ? path.Substring(4) : path);
            return Open(IntPtr.Zero, name, purpose, OpenExisting, 0, null);
        }

        // Null if there is no such name.
        public Entry Open(string name, Purpose purpose)
        {
            return Open(Value, name, purpose, OpenExisting, OpenReparsePoint, null);
        }

        // Without `security`, it inherits.
        public Entry Create(string name, bool isFolder, byte[] security)
        {
            return isFolder
                ? Open(Value, name, Purpose.Adjust, CreateNew, AsFolder, security)
                : Open(Value, name, Purpose.Write, CreateNew, AsFile | OpenReparsePoint, security);
        }

        // From the handle, because a folder's own record of a hard-linked file may be stale.
        public FileState Describe()
        {
            byte[] basic = Information(BasicInformation, 40), standard = Information(StandardInformation, 24);
            var state = new FileState { Attributes = BitConverter.ToUInt32(basic, 32) };
            state.Modified = BitConverter.ToInt64(basic, 16);
            state.Size = state.IsFolder ? 0 : BitConverter.ToInt64(standard, 8);
            state.Links = BitConverter.ToInt32(standard, 16);
            return state;
        }

        // Itself if the condition holds; otherwise it is closed.
        public Entry Provided(Predicate<FileState> holds, string otherwise, int code)
        {
            try
            {
                if (holds(Describe())) return this;
                throw new Surprise(otherwise, code);
            }
            catch (Surprise)
            {
                Dispose();
                throw;
            }
        }

        // The names of its alternate data streams, joined by colons.
        public string ReadStreams()
        {
            var names = new List<string>();
            byte[] streams = Information(StreamInformation, 512);
            foreach (int start in Records(streams, streams.Length))
            {
                string name = Text.FromBytes(streams, start + 24, BitConverter.ToInt32(streams, start + 4));
                if (name != "::$DATA") names.Add(name.Split(':')[1]);
            }
            names.Sort(StringComparer.Ordinal);
            return string.Join(":", names);
        }

        public byte[] ReadReparseData()
        {
            return Ask("read the link", 16384, (byte[] buffer, out int length) =>
            {
                IoStatusBlock io;
                uint status = Native.NtFsControlFile(
                    Value, IntPtr.Zero, IntPtr.Zero, IntPtr.Zero, out io, GetReparsePoint, IntPtr.Zero, 0,
                    buffer, buffer.Length);
                length = (int)io.Information;
                return status;
            });
        }

        // A folder's names, each with its attributes.
        public List<KeyValuePair<string, uint>> List()
        {
            var children = new List<KeyValuePair<string, uint>>();
            var buffer = new byte[65536];
            for (bool first = true; ; first = false)
            {
                IoStatusBlock io;
                uint status = Native.NtQueryDirectoryFile(
                    Value, IntPtr.Zero, IntPtr.Zero, IntPtr.Zero, out io, buffer, buffer.Length,
                    DirectoryInformation, false, IntPtr.Zero, first);
                if (status == NoMoreFiles || status == NoSuchFile) return children;
                Surprise.OnStatus(status, "list the folder");
                foreach (int start in Records(buffer, (int)io.Information))
                {
                    string name = Text.FromBytes(buffer, start + 64, BitConverter.ToInt32(buffer, start + 60));
                    if (name == "." || name == "..") continue;
                    children.Add(new KeyValuePair<string, uint>(name, BitConverter.ToUInt32(buffer, start + 56)));
                }
            }
        }

        // Fewer than `length` bytes only at the end of the file.
        public int Read(long offset, byte[] buffer, int length)
        {
            IoStatusBlock io;
            uint status = Native.NtReadFile(
                Value, IntPtr.Zero, IntPtr.Zero, IntPtr.Zero, out io, buffer, length, ref offset, IntPtr.Zero);
            if (status == EndOfFile) return 0;
            Surprise.OnStatus(status, "read the file");
            return (int)io.Information;
        }

        public void Write(long offset, byte[] buffer, int length)
        {
            IoStatusBlock io;
            uint status = Native.NtWriteFile(
                Value, IntPtr.Zero, IntPtr.Zero, IntPtr.Zero, out io, buffer, length, ref offset, IntPtr.Zero);
            Surprise.OnStatus(status, "write the file");
        }

        public void SetSize(long size)
        {
            Set(EndOfFileInformation, BitConverter.GetBytes(size), "set its size");
        }

        // A time of zero is left as it is.
        public void SetAttributes(uint attributes, long modified)
        {
            var basic = new byte[40];
            BitConverter.GetBytes(modified).CopyTo(basic, 16);
            uint settable = attributes & FileState.Settable;
            BitConverter.GetBytes(settable == 0 ? FileState.Normal : settable).CopyTo(basic, 32);
            Set(BasicInformation, basic, "set its attributes");
        }

        public void DeleteOnClose()
        {
            Set(DispositionInformation, new byte[] { 1 }, "delete it");
        }

        public void Flush()
        {
            IoStatusBlock io;
            Surprise.OnStatus(Native.NtFlushBuffersFile(Value, out io), "write the volume to disk");
        }

        static Entry Open(IntPtr parent, string name, Purpose purpose, uint disposition, uint options, byte[] security)
        {
            using (var text = new NativeName(name))
            {
                IntPtr opened;
                IoStatusBlock io;
                var target = text.Under(parent, 0, security);
                uint status = Native.NtCreateFile(
                    out opened, (uint)purpose, ref target, out io, IntPtr.Zero, FileState.Normal, ShareAll,
                    disposition, options | Synchronous | ForBackup, IntPtr.Zero, 0);
                if (status == NameNotFound && disposition == OpenExisting) return null;
                Surprise.OnStatus(status, disposition == CreateNew ? "create it" : "open it");
                return new Entry(opened);
            }
        }

        // Where each record starts, in a buffer whose records begin with the distance to the next.
        static IEnumerable<int> Records(byte[] buffer, int length)
        {
            for (int start = 0, next = length; next != 0; start += next)
            {
                yield return start;
                next = BitConverter.ToInt32(buffer, start);
            }
        }

        byte[] Information(int kind, int size)
        {
            return Ask("inspect it", size, (byte[] buffer, out int length) =>
            {
                IoStatusBlock io;
                uint status = Native.NtQueryInformationFile(Value, out io, buffer, buffer.Length, kind);
                length = (int)io.Information;
                return status;
            });
        }

        void Set(int kind, byte[] information, string action)
        {
            IoStatusBlock io;
            Surprise.OnStatus(
                Native.NtSetInformationFile(Value, out io, information, information.Length, kind), action);
        }
    }
}
